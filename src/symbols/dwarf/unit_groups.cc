#include "symbols/dwarf/unit_groups.h"

#include <dwarf.h>

#include <cerrno>
#include <new>

#include "symbols/dwarf/unit_indexer.h"
#include "symbols/go/go_table.h"
#include "symbols/index/unit_map.h"

namespace pilotlight::symbols {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr std::uint64_t kTypicalSplitUnit = kMebibyte / 8;
constexpr std::uint64_t kMaxBytesParsed = 32 * kMebibyte;

// Each group may cost a worker's start. If that includes decompressing all, groups must be few.
std::uint64_t GroupSize(const ElfFile& file) {
  const Section* info = file.FindSection(".debug_info");
  const std::uint64_t size = file.Contents(info).size();
  return info->is_compressed() ? std::max(8 * kMebibyte, size / 16)
                               : std::max(kMebibyte, size / 256);
}

}  // namespace

UnitGroups::UnitGroups(BinaryParts& binary)
    : binary_(binary), dwarf_(std::make_unique<DwarfFile>(binary)) {
  Dwarf* dwarf = dwarf_->handle();
  if (dwarf == nullptr) return;
  const std::uint64_t group_size = GroupSize(*binary.FileWithDwarf());
  const bool has_go_table = GoTable::Find(binary.file()).has_value();
  std::size_t header_size = 0;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_nextcu(dwarf, offset, &next, &header_size, nullptr, nullptr, nullptr) == 0 &&
       next > offset;
       offset = next) {
    Dwarf_Die unit;
    std::uint8_t type = 0;
    if (dwarf_offdie(dwarf, offset + header_size, &unit) == nullptr) continue;
    dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    if (has_go_table && dwarf_srclang(&unit) == DW_LANG_Go) continue;
    if (groups_.empty() || groups_.back().bytes >= group_size) groups_.emplace_back();
    groups_.back().units.push_back(offset + header_size);
    groups_.back().bytes += type == DW_UT_skeleton ? kTypicalSplitUnit : next - offset;
  }
}

UnitGroups::~UnitGroups() = default;

std::string UnitGroups::BuildMap() const {
  std::vector<UnitRange> map;
  // Where a linker has merged copies of a function, the first unit has the one that was kept.
  for (std::size_t number = groups_.size(); number-- > 0;) {
    std::vector<AddressRange> ranges;
    for (const std::uint64_t offset : groups_[number].units) {
      Dwarf_Die unit;
      if (dwarf_offdie(dwarf_->handle(), offset, &unit) != nullptr)
        dwarf_->AppendRanges(unit, ranges);
    }
    for (const AddressRange& range : ranges) map.emplace_back(range.start, range.end, number);
  }
  ByteWriter writer;
  for (const UnitRange& range : Flatten(std::move(map))) writer.Fixed(range);
  return writer.Take();
}

std::string UnitGroups::BuildIndex(std::uint32_t number) {
  if (number >= groups_.size()) return {};
  if (bytes_parsed_ > kMaxBytesParsed) {
    dwarf_ = std::make_unique<DwarfFile>(binary_);
    bytes_parsed_ = 0;
  }
  const Group& group = groups_[number];
  bytes_parsed_ += group.bytes;
  NameIndexBuilder index;
  FunctionNames names(index);
  // Backwards, so that the first unit wins, as in the map.
  for (std::size_t position = group.units.size(); position-- > 0;) {
    Dwarf_Die unit;
    errno = 0;
    if (dwarf_offdie(dwarf_->handle(), group.units[position], &unit) != nullptr)
      IndexUnit(*dwarf_, unit, names, index);
    // libdw also takes a failed malloc for an absent entry, and an index with holes would be
    // cached.
    if (errno == ENOMEM) throw std::bad_alloc();
  }
  return std::move(index).Finish();
}

}  // namespace pilotlight::symbols
