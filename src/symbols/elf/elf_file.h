#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"
#include "symbols/address_range.h"
#include "unwind/address.h"

struct Elf;

namespace pilotlight::symbols {

struct Section {
  std::string_view name;
  std::size_t index = 0;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t flags = 0;
  std::uint64_t entry_size = 0;
  AddressRange range;
  std::string_view bytes;  // As stored, so perhaps compressed. Empty if the file lacks them.

  bool is_code() const;
  bool is_compressed() const;
};

struct Segment {
  std::uint32_t type = 0;
  std::uint32_t flags = 0;
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
  std::string_view bytes;  // As far as the file has them.

  bool is_code() const;
};

// A little-endian ELF file. Views into it live as long as it does. Only for use in the sandbox.
class ElfFile {
 public:
  static Result<std::unique_ptr<ElfFile>> Open(UniqueFd fd);
  static Result<std::unique_ptr<ElfFile>> FromBytes(std::string bytes);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* handle() const { return elf_; }
  std::string_view bytes() const { return bytes_; }
  // Nothing for a machine whose stacks we cannot walk, such as 32-bit x86.
  std::optional<Machine> machine() const { return machine_; }
  std::string_view build_id() const { return build_id_; }  // Raw bytes; empty if it has none.
  // Where a process starts, if this is a program or a dynamic loader.
  std::optional<std::uint64_t> EntryPoint() const;
  std::optional<std::uint64_t> DynamicValue(std::int64_t tag) const;

  std::span<const Section> sections() const { return sections_; }
  std::span<const Segment> segments() const { return segments_; }
  // Only sections whose bytes are in this file. ".debug_x" also finds the older ".zdebug_x".
  const Section* FindSection(std::string_view name) const;
  const Segment* FindSegment(std::uint32_t type) const;
  // The executable sections, or the executable segments of a file without sections. Ascending.
  std::span<const AddressRange> code() const { return code_; }

  // Decompressed. Empty if the section is absent or damaged.
  std::string_view Contents(const Section* section) const;
  std::string_view Contents(std::string_view name) const { return Contents(FindSection(name)); }
  // What is loaded from `address` to the end of its segment.
  std::string_view BytesAt(std::uint64_t address) const;
  std::string_view BytesIn(AddressRange range) const {
    return BytesAt(range.start).substr(0, range.size());
  }

 private:
  ElfFile() = default;
  Result<> ReadHeaders();
  void ReadSections();
  void ReadSegments();
  void FindBuildId();
  void FindCode();

  UniqueFd fd_;
  std::string owned_bytes_;
  Elf* elf_ = nullptr;
  std::string_view bytes_;
  std::optional<Machine> machine_;
  std::uint64_t entry_ = 0;
  std::string_view build_id_;
  std::vector<Section> sections_;
  std::vector<Segment> segments_;
  std::vector<AddressRange> code_;
  mutable std::map<std::size_t, std::string> decompressed_;  // By section index.
};

}  // namespace pilotlight::symbols
