#include "runtimes/dotnet/portable_pdb.h"

#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "runtimes/deployed_file.h"
#include "runtimes/dotnet/pe_image.h"

namespace pilotlight::dotnet {
namespace {

constexpr std::size_t kLargestPdb = 16 << 20;

class FileBytes final : public ProcessMemory {
 public:
  explicit FileBytes(UniqueFd file) : file_(std::move(file)) {}
  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    return std::max<ssize_t>(pread(file_.get(), to.data(), to.size(), static_cast<off_t>(address)),
                             0);
  }

 private:
  UniqueFd file_;
};

struct DebugEntry {
  enum : std::uint32_t { kCodeView = 2, kEmbeddedPdb = 17 };
  std::uint32_t flags, stamp, version, type, size, start, file_offset;
};

// It is "MPDB", its size, and then deflated.
std::string ReadEmbedded(const FileBytes& file, const DebugEntry& entry) {
  const std::size_t size = file.Read<std::uint32_t>(entry.file_offset + 4ULL).value_or(0);
  if (size > kLargestPdb || entry.size > kLargestPdb) return {};
  std::string packed(entry.size, '\0');
  file.ReadSome(entry.file_offset + 8ULL, packed);
  std::string plain(size, '\0');
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto status = libdeflate_deflate_decompress(inflater.get(), packed.data(), packed.size(),
                                                    plain.data(), plain.size(), nullptr);
  return status == LIBDEFLATE_SUCCESS ? plain : "";
}

}  // namespace

std::unique_ptr<PortablePdb> PortablePdb::Find(int pid, const std::string& path) {
  constexpr std::uint32_t kMaxEntries = 8;
  const FileBytes file(OpenDeployedFile(pid, path));
  const auto header = PeHeader::Read(file, 0);
  if (!header) return nullptr;
  std::string id;
  for (std::uint32_t index = 0;
       index < std::min<std::size_t>(header->debug.size / sizeof(DebugEntry), kMaxEntries);
       ++index) {
    const auto entry = file.Read<DebugEntry>(header->FileOffsetOf(header->debug.start) +
                                             index * sizeof(DebugEntry));
    if (!entry) break;
    if (entry->type == DebugEntry::kEmbeddedPdb) return Parse(ReadEmbedded(file, *entry));
    // A precompiled assembly lists its native symbols first.
    if (entry->type == DebugEntry::kCodeView)
      id = file.Bytes(entry->file_offset + 4ULL, 16).value_or("");
  }
  auto pdb = Parse(ReadDeployedFile(pid, path.substr(0, path.rfind('.')) + ".pdb").value_or(""));
  return pdb && pdb->metadata_.ReadId() == id ? std::move(pdb) : nullptr;
}

std::unique_ptr<PortablePdb> PortablePdb::Parse(std::string bytes) {
  if (bytes.size() > kLargestPdb) return nullptr;
  auto pdb = std::make_unique<PortablePdb>();
  pdb->bytes_ = std::move(bytes);
  const auto metadata = Metadata::Open(*pdb, 0);
  if (!metadata) return nullptr;
  pdb->metadata_ = *metadata;
  return pdb;
}

std::size_t PortablePdb::ReadSome(std::uint64_t address, std::span<char> to) const {
  return address < bytes_.size() ? bytes_.copy(to.data(), to.size(), address) : 0;
}

// A separator, and then a blob for each of the path's parts.
std::string PortablePdb::NameOfDocument(std::uint32_t document) const {
  constexpr std::size_t kLongestPath = 1024;
  const std::string blob = metadata_.Blob(metadata_.Cell(kDocument, document, 0));
  if (blob.empty()) return {};
  std::string path;
  for (std::string_view parts = std::string_view(blob).substr(1, kLongestPath); !parts.empty();) {
    path += metadata_.Blob(TakeUnsigned(parts));
    if (path.size() > kLongestPath) return {};
    if (!parts.empty() && blob.front() != 0)
      path += '/';  // Also for one that was built on Windows.
  }
  return RepairUtf8(path);
}

PortablePdb::Place PortablePdb::PlaceOf(std::uint32_t method,
                                        std::optional<std::uint32_t> offset) const {
  const std::string blob = metadata_.Blob(metadata_.Cell(kMethodDebugInformation, method, 1));
  std::string_view points = blob;
  TakeUnsigned(points);  // Its locals.
  std::uint32_t document = metadata_.Cell(kMethodDebugInformation, method, 0);
  if (document == 0) document = TakeUnsigned(points);
  std::uint32_t found_document = document;
  Place place;
  std::uint32_t at = 0;
  std::uint32_t line = 0;
  for (bool is_first = true; !points.empty(); is_first = false) {
    const std::uint32_t advance = TakeUnsigned(points);
    if (advance == 0 && !is_first) {
      document = TakeUnsigned(points);
      continue;
    }
    at += advance;
    const std::uint32_t lines = TakeUnsigned(points);
    if (TakeUnsigned(points) == 0 && lines == 0) continue;  // Hidden: the line before it serves.
    line += line == 0 ? TakeUnsigned(points) : TakeSigned(points);
    TakeUnsigned(points);  // Its column.
    if (place.first_line == 0) place.first_line = line;
    if (!offset || (at > *offset && place.line != 0)) break;
    place.line = line;
    found_document = document;
  }
  if (place.first_line != 0) place.file = NameOfDocument(found_document);
  return place;
}

}  // namespace pilotlight::dotnet
