#include "symbols/elf/binary_parts.h"

#include <elf.h>
#include <libdeflate.h>

#include "base/hash.h"
#include "base/text.h"
#include "symbols/elf/decompress.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

using Kind = FileRequest::Kind;

bool HasDwarf(const ElfFile& file) { return file.FindSection(".debug_info") != nullptr; }

// Stripping rewrites the ELF header, which some layouts load with the code.
std::string HashOfCode(const ElfFile& file) {
  ByteWriter hashes;
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_W) != 0) continue;
    hashes.Fixed(segment.address);
    hashes.Fixed(
        Hash128::Of(BytesFrom(segment.bytes, segment.offset == 0 ? sizeof(Elf64_Ehdr) : 0)));
  }
  const Hash128 hash = Hash128::Of(hashes.bytes().empty() ? file.bytes() : hashes.bytes());
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

std::string FileIdOf(const ElfFile& file) {
  return file.build_id().empty() ? HashOfCode(file) : ToHex(file.build_id());
}

struct SupplementaryLink {
  std::string_view path;
  std::string_view id;
};

// GNU's section, or the one that DWARF 5 made of it. The latter also marks the file linked to.
SupplementaryLink ReadSupplementaryLink(const ElfFile& file) {
  if (ByteReader gnu(file.Contents(".gnu_debugaltlink")); !gnu.rest().empty()) {
    return {ReadCString(gnu), gnu.rest()};
  }
  ByteReader standard(BytesFrom(file.Contents(".debug_sup"), 3));
  return {ReadCString(standard), standard.String()};
}

}  // namespace

const std::string& BinaryParts::FileId() {
  if (file_id_.empty()) file_id_ = FileIdOf(*file_);
  return file_id_;
}

const ElfFile* BinaryParts::DebugFile() {
  if (!debug_file_) debug_file_ = HasDwarf(*file_) ? nullptr : FindDebugFile();
  return debug_file_->get();
}

const ElfFile* BinaryParts::FileWithDwarf() {
  const ElfFile* best = DebugFile() != nullptr ? DebugFile() : file_.get();
  return HasDwarf(*best) ? best : nullptr;
}

const ElfFile* BinaryParts::SupplementaryFile() {
  if (!supplementary_file_) supplementary_file_ = FindSupplementaryFile();
  return supplementary_file_->get();
}

const ElfFile* BinaryParts::MiniDebugInfo() {
  if (!mini_debug_info_) {
    const std::string_view packed = file_->Contents(".gnu_debugdata");
    mini_debug_info_ =
        packed.empty() ? nullptr : ElfFile::FromBytes(DecompressXz(packed)).value_or(nullptr);
  }
  return mini_debug_info_->get();
}

BinaryParts::Part BinaryParts::OpenElf(Kind kind, std::string name) const {
  UniqueFd fd = open_({kind, std::move(name)});
  return fd ? ElfFile::Open(std::move(fd)).value_or(nullptr) : nullptr;
}

BinaryParts::Part BinaryParts::FindDebugFile() {
  Part without_dwarf;
  for (const Kind kind : {Kind::kAdded, Kind::kBuildId, Kind::kDebugLink, Kind::kDebuginfod}) {
    if (file_->build_id().empty() && (kind == Kind::kBuildId || kind == Kind::kDebuginfod))
      continue;
    Part found = kind == Kind::kDebugLink ? FindByDebugLink() : OpenElf(kind, FileId());
    if (!found || (kind != Kind::kDebugLink && FileIdOf(*found) != FileId())) continue;
    if (HasDwarf(*found)) return found;
    if (found->FindSection(".symtab") != nullptr) without_dwarf = std::move(found);
  }
  return without_dwarf;
}

BinaryParts::Part BinaryParts::FindByDebugLink() const {
  const std::string_view link = file_->Contents(".gnu_debuglink");
  const std::string name(BaseName(CStringAt(link, 0)));
  if (name.empty()) return nullptr;
  const auto checksum = ValueAt<std::uint32_t>(link, link.size() - 4);
  const std::initializer_list<FileRequest> places = {
      {Kind::kPath, name}, {Kind::kPath, ".debug/" + name}, {Kind::kDebugLink, name}};
  for (const FileRequest& place : places) {
    Part found = OpenElf(place.kind, place.name);
    if (!found) continue;
    const std::string_view bytes = found->bytes();
    const bool belongs = file_->build_id().empty()
                             ? libdeflate_crc32(0, bytes.data(), bytes.size()) == checksum
                             : found->build_id() == file_->build_id();
    // A link often has the binary's own name, and then finds the binary first.
    if (belongs && bytes != file_->bytes()) return found;
  }
  return nullptr;
}

BinaryParts::Part BinaryParts::FindSupplementaryFile() {
  if (FileWithDwarf() == nullptr) return nullptr;
  const auto [path, id] = ReadSupplementaryLink(*FileWithDwarf());
  if (id.empty()) return nullptr;
  // A relative path starts from the debug file, wherever that was found.
  const std::string name(path);
  const std::initializer_list<FileRequest> places = {
      {Kind::kPath, name},
      {Kind::kPath, ".debug/" + name},
      {Kind::kDebugLink, name},
      {Kind::kPath, fmt::format("/usr/lib/debug/.dwz/{}", BaseName(path))},
      {Kind::kBuildId, ToHex(id)},
      {Kind::kAdded, ToHex(id)},
      {Kind::kDebuginfod, ToHex(id)}};
  for (const FileRequest& place : places) {
    Part found = OpenElf(place.kind, place.name);
    if (found && (found->build_id() == id || (ReadSupplementaryLink(*found).path.empty() &&
                                              ReadSupplementaryLink(*found).id == id))) {
      return found;
    }
  }
  return nullptr;
}

}  // namespace pilotlight::symbols
