#include "symbols/dwarf/split_file.h"

#include <dwarf.h>
#include <sys/mman.h>

#include <cstring>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

// A copy in memory, with each compressed section's contents appended and its header pointing there.
UniqueFd DecompressedCopy(const ElfFile& file) {
  std::string copy(file.bytes());
  const std::uint64_t headers = ValueAt<Elf64_Ehdr>(copy, 0).e_shoff;
  for (const Section& section : file.sections()) {
    const std::uint64_t place = headers + section.index * sizeof(Elf64_Shdr);
    auto header = ValueAt<Elf64_Shdr>(file.bytes(), place);
    if ((header.sh_flags & SHF_COMPRESSED) == 0) continue;
    header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
    header.sh_offset = copy.size();
    header.sh_size = file.Contents(&section).size();
    copy += file.Contents(&section);
    std::memcpy(&copy[place], &header, sizeof header);
  }
  UniqueFd memory(memfd_create("pilotlight-dwo", 0));
  return WriteAll(memory.get(), copy) ? std::move(memory) : UniqueFd();
}

UniqueFd Readable(UniqueFd fd) {
  const auto file = ElfFile::Open(UniqueFd(dup(fd.get())));
  const bool is_compressed = file && (*file)->machine() &&
                             std::ranges::any_of((*file)->sections(), &Section::is_compressed);
  return is_compressed ? DecompressedCopy(**file) : std::move(fd);
}

}  // namespace

UniqueFd OpenSplitFile(const BinaryParts& binary, Dwarf_Die& skeleton) {
  std::string name(TextAttribute(skeleton, DW_AT_dwo_name));
  if (name.empty()) name = TextAttribute(skeleton, DW_AT_GNU_dwo_name);
  const std::string_view directory = TextAttribute(skeleton, DW_AT_comp_dir);
  const std::string as_built =
      name.starts_with('/') || directory.empty() ? name : fmt::format("{}/{}", directory, name);
  // The other two are for a file that was moved along with the binary.
  for (const std::string& path : {as_built, name, std::string(BaseName(name))}) {
    if (UniqueFd fd = binary.Open({FileRequest::Kind::kPath, path})) return Readable(std::move(fd));
  }
  return {};
}

}  // namespace pilotlight::symbols
