#pragma once

// The entries of .eh_frame and .debug_frame: DWARF 5, section 6.4.1, and the LSB's "Exception
// Frames".

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/bytes.h"
#include "symbols/elf/elf_file.h"

namespace pilotlight::symbols {

struct CfiSection {
  static CfiSection EhFrame(const ElfFile& file);  // Also of a file without section headers.
  static CfiSection DebugFrame(const ElfFile& file);

  // Reads an address in one of the DW_EH_PE encodings. `reader` must be within `bytes`.
  std::uint64_t ReadPointer(ByteReader& reader, std::uint8_t encoding) const;

  std::string_view bytes;
  std::uint64_t address = 0;
  bool is_eh_frame = true;
};

// What several functions' descriptions have in common.
struct Cie {
  std::uint64_t code_alignment = 0;
  std::int64_t data_alignment = 0;
  std::uint64_t return_column = 0;
  std::uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  std::string_view instructions;
};

// The description of one function.
struct Fde {
  const Cie& cie;
  AddressRange range;
  std::string_view instructions;
};

// Skips the entries that are damaged or of an unknown kind.
void ForEachFde(const CfiSection& section, const std::function<void(const Fde&)>& visit);

}  // namespace pilotlight::symbols
