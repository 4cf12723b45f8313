#include "symbols/elf/elf_file.h"

#include <gelf.h>

#include "symbols/elf/decompress.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

constexpr std::string_view kOldCompressedPrefix = ".zdebug_";

std::string_view BuildIdAmong(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) & ~std::uint64_t{3}; };
  for (ByteReader reader(notes); !reader.rest().empty();) {
    const auto note = reader.Fixed<Elf64_Nhdr>();
    const std::string_view owner = CStringAt(reader.Take(padded(note.n_namesz)), 0);
    const std::string_view value = reader.rest().substr(0, note.n_descsz);
    if (owner == "GNU" && note.n_type == NT_GNU_BUILD_ID) return value;
    reader.Take(padded(note.n_descsz));
  }
  return {};
}

}  // namespace

bool Section::is_code() const { return (flags & SHF_EXECINSTR) != 0 && (flags & SHF_ALLOC) != 0; }

bool Section::is_compressed() const {
  return (flags & SHF_COMPRESSED) != 0 || name.starts_with(kOldCompressedPrefix);
}

bool Segment::is_code() const { return type == PT_LOAD && (flags & PF_X) != 0; }

Result<std::unique_ptr<ElfFile>> ElfFile::Open(UniqueFd fd) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->fd_ = std::move(fd);
  file->elf_ = elf_begin(file->fd_.get(), ELF_C_READ_MMAP, nullptr);
  RETURN_IF_ERROR(file->ReadHeaders());
  return file;
}

Result<std::unique_ptr<ElfFile>> ElfFile::FromBytes(std::string bytes) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->owned_bytes_ = std::move(bytes);
  file->elf_ = elf_memory(file->owned_bytes_.data(), file->owned_bytes_.size());
  RETURN_IF_ERROR(file->ReadHeaders());
  return file;
}

ElfFile::~ElfFile() { elf_end(elf_); }

Result<> ElfFile::ReadHeaders() {
  GElf_Ehdr header;
  if (elf_ == nullptr || gelf_getehdr(elf_, &header) == nullptr) {
    return Fail(ErrorCode::kBadData, "not an ELF file");
  }
  if (header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return Fail(ErrorCode::kBadData, "big-endian ELF files are not supported");
  }
  if (header.e_ident[EI_CLASS] == ELFCLASS64) {
    if (header.e_machine == EM_X86_64) machine_ = Machine::kX86;
    if (header.e_machine == EM_AARCH64) machine_ = Machine::kArm64;
  }
  entry_ = header.e_entry;
  std::size_t size = 0;
  const char* start = elf_rawfile(elf_, &size);
  bytes_ = {start, size};
  ReadSections();
  ReadSegments();
  FindBuildId();
  FindCode();
  return {};
}

void ElfFile::ReadSections() {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  for (Elf_Scn* scn = elf_getscn(elf_, 0); scn != nullptr; scn = elf_nextscn(elf_, scn)) {
    GElf_Shdr header;
    if (gelf_getshdr(scn, &header) == nullptr) return;
    const char* name = elf_strptr(elf_, names, header.sh_name);
    const std::uint64_t stored_size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size;
    sections_.push_back({.name = name == nullptr ? "" : name,
                         .index = sections_.size(),
                         .type = header.sh_type,
                         .link = header.sh_link,
                         .flags = header.sh_flags,
                         .entry_size = header.sh_entsize,
                         .range = {header.sh_addr, header.sh_addr + header.sh_size},
                         .bytes = BytesFrom(bytes_, header.sh_offset).substr(0, stored_size)});
  }
}

void ElfFile::ReadSegments() {
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(elf_, index, &header) != nullptr; ++index) {
    segments_.push_back({.type = header.p_type,
                         .flags = header.p_flags,
                         .offset = header.p_offset,
                         .address = header.p_vaddr,
                         .bytes = BytesFrom(bytes_, header.p_offset).substr(0, header.p_filesz)});
  }
}

void ElfFile::FindBuildId() {
  constexpr std::size_t kLongestId = 64;
  for (const Section& section : sections_) {
    if (build_id_.empty() && section.type == SHT_NOTE) build_id_ = BuildIdAmong(section.bytes);
  }
  for (const Segment& segment : segments_) {
    if (build_id_.empty() && segment.type == PT_NOTE) build_id_ = BuildIdAmong(segment.bytes);
  }
  // Zeros are a placeholder that a build forgot to fill in, and identify nothing.
  if (build_id_.size() > kLongestId || build_id_.find_first_not_of('\0') == std::string::npos) {
    build_id_ = {};
  }
}

void ElfFile::FindCode() {
  for (const Section& section : sections_) {
    if (section.is_code() && !section.range.empty()) code_.push_back(section.range);
  }
  if (code_.empty()) {
    for (const Segment& segment : segments_) {
      if (segment.is_code())
        code_.push_back({segment.address, segment.address + segment.bytes.size()});
    }
  }
  std::ranges::sort(code_, {}, &AddressRange::start);
}

std::optional<std::uint64_t> ElfFile::EntryPoint() const {
  // Older linkers give every library an entry point: whichever function comes first.
  const bool is_library = FindSegment(PT_INTERP) == nullptr && DynamicValue(DT_NEEDED);
  if (is_library || FindContaining(code_, entry_) == nullptr) return std::nullopt;
  return entry_;
}

std::optional<std::uint64_t> ElfFile::DynamicValue(std::int64_t tag) const {
  const Segment* dynamic = FindSegment(PT_DYNAMIC);
  if (dynamic == nullptr || !machine_) return std::nullopt;
  for (ByteReader reader(dynamic->bytes);;) {
    const auto entry = reader.Fixed<Elf64_Dyn>();
    if (entry.d_tag == DT_NULL) return std::nullopt;
    if (entry.d_tag == tag) return entry.d_un.d_val;
  }
}

const Section* ElfFile::FindSection(std::string_view name) const {
  for (const Section& section : sections_) {
    const bool matches = section.name.starts_with(kOldCompressedPrefix)
                             ? section.name.substr(2) == name.substr(1)
                             : section.name == name;
    if (matches && !section.bytes.empty()) return &section;
  }
  return nullptr;
}

const Segment* ElfFile::FindSegment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  return found == segments_.end() ? nullptr : &*found;
}

std::string_view ElfFile::Contents(const Section* section) const {
  if (section == nullptr) return {};
  if (!section->is_compressed()) return section->bytes;
  const auto [entry, is_new] = decompressed_.try_emplace(section->index);
  if (is_new) {
    entry->second = (section->flags & SHF_COMPRESSED) != 0
                        ? DecompressSection(section->bytes, gelf_getclass(elf_) == ELFCLASS64)
                        : DecompressOldSection(section->bytes);
  }
  return entry->second;
}

std::string_view ElfFile::BytesAt(std::uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && address - segment.address < segment.bytes.size()) {
      return segment.bytes.substr(address - segment.address);
    }
  }
  return {};
}

}  // namespace pilotlight::symbols
