#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "symbols/elf/elf_file.h"

namespace pilotlight::symbols {

// The words at `address` as they will be once the file is loaded, but for its bias.
void ReadGoWords(const ElfFile& file, std::uint64_t address, std::span<std::uint64_t> words);

bool IsGoBinary(const ElfFile& file);

// The commit that the binary was built from. Empty if it does not say.
std::string GoRevision(const ElfFile& file);

// The first words of the runtime's `moduledata`, which no symbol leads to in a stripped binary.
// It is known by its start: the addresses of the function table and of that table's names.
using GoModuleData = std::array<std::uint64_t, 48>;
std::optional<GoModuleData> FindGoModuleData(const ElfFile& file, std::uint64_t table,
                                             std::uint64_t names);

}  // namespace pilotlight::symbols
