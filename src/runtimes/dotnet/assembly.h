#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "profile/names.h"
#include "runtimes/dotnet/metadata.h"
#include "runtimes/dotnet/portable_pdb.h"

namespace pilotlight::dotnet {

// What the programmer wrote, for a name that the compiler made up: "Fetch" for "<Fetch>d__3", and
// "Main.lambda2" for "<Main>b__0_2". Empty for a class that only holds a closure's variables.
std::string SourceName(std::string_view name);

// Names the methods of one assembly.
class Assembly {
 public:
  Assembly(const Metadata& metadata, std::unique_ptr<PortablePdb> pdb)
      : metadata_(metadata), id_(metadata.ReadId()), pdb_(std::move(pdb)) {}

  std::string Name() const;
  // Such as "Shop.Cart.Total". `offset` is in its intermediate language. No name if it is
  // unreadable.
  LineText Describe(std::uint32_t method, std::optional<std::uint32_t> offset) const;

  // Whether it was unloaded, and another is in its place.
  bool IsReplaced() const;
  std::size_t MemoryBytes() const { return sizeof *this + (pdb_ ? pdb_->MemoryBytes() : 0); }

 private:
  Metadata metadata_;
  std::string id_;
  std::unique_ptr<PortablePdb> pdb_;
};

// Those of a process, each read when it is first asked for. Null if it cannot be.
class Assemblies {
 public:
  Assemblies(int pid, const ProcessMemory& memory) : pid_(pid), memory_(memory) {}

  std::shared_ptr<const Assembly> WithMetadataAt(std::uint64_t root);
  // By any address within its metadata.
  std::shared_ptr<const Assembly> Around(std::uint64_t address);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

 private:
  int pid_;
  const ProcessMemory& memory_;
  std::map<std::uint64_t, std::shared_ptr<const Assembly>> known_;  // By the address asked for.
  std::size_t bytes_ = 0;
};

// The last occurrence of `text` that starts within `reach` before `end`. Zero if there is none.
std::uint64_t SearchBack(const ProcessMemory& memory, std::uint64_t end, std::uint64_t reach,
                         std::string_view text);

}  // namespace pilotlight::dotnet
