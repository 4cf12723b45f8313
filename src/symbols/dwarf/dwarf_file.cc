#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>
#include <gelf.h>

#include <array>
#include <new>

#include "symbols/dwarf/split_file.h"
#include "symbols/sandbox/confine.h"

namespace pilotlight::symbols {
namespace {

constexpr std::array<std::string_view, 9> kSectionsInUse = {
    "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists"};

// libdw would inflate every section, the large lists of variables' locations too, and knows no
// zstd. So it is handed those that names need already decompressed, and not shown the rest.
void PrepareCompressedSections(const ElfFile& file) {
  for (const Section& section : file.sections()) {
    Elf_Scn* scn = elf_getscn(file.handle(), section.index);
    GElf_Shdr header;
    if (!section.is_compressed() || !section.name.contains("debug_") ||
        gelf_getshdr(scn, &header) == nullptr)
      continue;
    const std::string_view topic = section.name.substr(section.name.find('_') + 1);
    const bool is_used = std::ranges::find(kSectionsInUse, topic) != kSectionsInUse.end();
    const std::string_view contents = is_used ? file.Contents(&section) : "";
    Elf_Data* data = contents.empty() ? nullptr : elf_getdata(scn, nullptr);
    if (data == nullptr) {
      header.sh_type = SHT_NOBITS;
    } else {
      data->d_buf = const_cast<char*>(contents.data());
      data->d_size = contents.size();
      data->d_type = ELF_T_BYTE;
    }
    header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
    gelf_update_shdr(scn, &header);
  }
}

// libdw's own handler exits without a word.
__attribute__((noreturn)) void ThrowOutOfMemory() { throw std::bad_alloc(); }

}  // namespace

DwarfFile::DwarfFile(BinaryParts& binary)
    : binary_(binary),
      supplementary_(Begin(binary.SupplementaryFile())),
      main_(Begin(binary.FileWithDwarf())) {
  if (main_ && supplementary_) dwarf_setalt(main_.get(), supplementary_.get());
}

DwarfFile::Handle DwarfFile::Begin(const ElfFile* file) {
  if (file == nullptr) return {nullptr, dwarf_end};
  PrepareCompressedSections(*file);
  Handle handle(dwarf_begin_elf(file->handle(), DWARF_C_READ, nullptr), dwarf_end);
  if (handle) dwarf_new_oom_handler(handle.get(), ThrowOutOfMemory);
  return handle;
}

Dwarf_Die DwarfFile::WithSplitUnit(Dwarf_Die unit) const {
  std::uint8_t type = 0;
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton) return unit;
  // libdw links a split unit only to a file that it opens itself. It checks the unit's id.
  OfferToNextOpen(OpenSplitFile(binary_, unit).Release());
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  const UniqueFd untaken(OfferToNextOpen(-1));
  return split.addr != nullptr ? split : unit;
}

void DwarfFile::AppendRanges(Dwarf_Die& entry, std::vector<AddressRange>& ranges) const {
  Dwarf_Addr base = 0;
  AddressRange range;
  for (std::ptrdiff_t next = 0;
       (next = dwarf_ranges(&entry, next, &base, &range.start, &range.end)) > 0;) {
    if (!range.empty() && range.start != 0 &&
        FindContaining(binary_.file().code(), range.start) != nullptr) {
      ranges.push_back(range);
    }
  }
}

std::string_view TextAttribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr(&entry, name, &attribute));
  return text == nullptr ? "" : text;
}

std::uint64_t NumberAttribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

}  // namespace pilotlight::symbols
