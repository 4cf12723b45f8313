#include "capture/sampling/heap_library.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "base/file.h"
#include "heap/protocol.h"

namespace pilotlight {

std::optional<HeapLayout> FindHeapLayout(std::string_view file) {
  const std::size_t start = file.find(PILOTLIGHT_HEAP_SIGNATURE);
  heap::MarkerHeader header{};
  if (start == std::string_view::npos || file.size() - start < sizeof header) return std::nullopt;
  const std::size_t marker = start + sizeof header;
  if (!file.substr(marker).starts_with(heap::kMarkerInstruction)) return std::nullopt;
  std::memcpy(&header, file.data() + start, sizeof header);
  return HeapLayout{{marker}, static_cast<std::uint64_t>(header.table) - sizeof header.table};
}

Result<std::shared_ptr<const HeapLibrary>> HeapLibraries::Share(int fd) {
  constexpr std::size_t kLargestLibrary = 4 << 20;
  struct stat status{};
  if (fstat(fd, &status) != 0) return FailErrno(errno, "cannot examine {}", heap::kLibraryName);
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const HeapLibrary>& known = known_[{status.st_dev, status.st_ino}];
  if (auto library = known.lock()) return library;

  ASSIGN_OR_RETURN(UniqueFd own, ReopenRegularFile(fd));
  ASSIGN_OR_RETURN(const std::string bytes, ReadAll(own.get(), kLargestLibrary));
  const auto layout = FindHeapLayout(bytes);
  if (!layout) {
    return Fail(ErrorCode::kBadData,
                "its {} is not one that this version knows; use the one that came with it",
                heap::kLibraryName);
  }
  auto library = std::make_shared<const HeapLibrary>(std::move(own), *layout);
  known = library;
  return library;
}

}  // namespace pilotlight
