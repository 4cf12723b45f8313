#include "symbols/go/module_data.h"

#include <elf.h>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint64_t);

// In a position-independent file, a pointer's value may stand only in its relocation.
template <class Visit>
void ForEachRelocatedPointer(const ElfFile& file, Visit visit) {
  const std::uint32_t relative =
      file.machine() == Machine::kX86 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
  const std::uint64_t start = file.DynamicValue(DT_RELA).value_or(0);
  ByteReader reader(file.BytesIn({start, start + file.DynamicValue(DT_RELASZ).value_or(0)}));
  while (!reader.rest().empty()) {
    const auto entry = reader.Fixed<Elf64_Rela>();
    if (ELF64_R_TYPE(entry.r_info) == relative)
      visit(entry.r_offset, static_cast<std::uint64_t>(entry.r_addend));
  }
}

}  // namespace

void ReadGoWords(const ElfFile& file, std::uint64_t address, std::span<std::uint64_t> words) {
  ByteReader reader(file.BytesAt(address));
  for (std::uint64_t& word : words) word = reader.Fixed<std::uint64_t>();
  ForEachRelocatedPointer(file, [&](std::uint64_t place, std::uint64_t value) {
    if (place - address < words.size_bytes()) words[(place - address) / kWord] = value;
  });
}

bool IsGoBinary(const ElfFile& file) {
  return file.FindSection(".go.buildinfo") != nullptr ||
         file.FindSection(".gopclntab") != nullptr ||
         file.FindSection(".note.go.buildid") != nullptr;
}

std::string GoRevision(const ElfFile& file) {
  constexpr std::string_view kKey = "\nbuild\tvcs.revision=";
  constexpr std::size_t kLongest = 128;
  const std::string_view info = file.Contents(".go.buildinfo");
  const std::size_t key = info.find(kKey);
  if (key == std::string_view::npos) return {};
  const std::string_view value = info.substr(key + kKey.size(), kLongest);
  return std::string(value.substr(0, value.find('\n')));
}

std::optional<GoModuleData> FindGoModuleData(const ElfFile& file, std::uint64_t table,
                                             std::uint64_t names) {
  std::vector<std::uint64_t> candidates;
  ForEachRelocatedPointer(file, [&](std::uint64_t place, std::uint64_t value) {
    if (value == table) candidates.push_back(place);
  });
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_W) == 0) continue;
    for (std::uint64_t offset = -segment.address % kWord; offset < segment.bytes.size();
         offset += kWord) {
      if (ValueAt<std::uint64_t>(segment.bytes, offset) == table)
        candidates.push_back(segment.address + offset);
    }
  }
  for (const std::uint64_t address : candidates) {
    GoModuleData words;
    ReadGoWords(file, address, words);
    if (words[1] == names) return words;
  }
  return std::nullopt;
}

}  // namespace pilotlight::symbols
