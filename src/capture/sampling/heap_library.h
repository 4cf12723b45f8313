#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "base/unique_fd.h"
#include "unwind/address.h"

namespace pilotlight {

// Where things are in one build of libpilotlight-heap.so.
struct HeapLayout {
  FileOffset marker;
  std::uint64_t table_from_marker = 0;  // In memory; it may wrap round.

  // In a process that has the library's code from `offset` on mapped at `start`.
  RuntimeAddress TableIn(RuntimeAddress start, FileOffset offset) const {
    return {start.value + (marker.value - offset.value) + table_from_marker};
  }
};

// Nothing unless `file` has our MarkerHeader and marker, since any file can take the library's
// name.
std::optional<HeapLayout> FindHeapLayout(std::string_view file);

// One copy of the library. Each container may have its own.
struct HeapLibrary {
  UniqueFd fd;
  HeapLayout layout;
};

// Reads each copy once, for as long as someone holds on to it.
class HeapLibraries {
 public:
  Result<std::shared_ptr<const HeapLibrary>> Share(int fd);

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;  // Device and inode.
  std::map<Key, std::weak_ptr<const HeapLibrary>> known_;
};

}  // namespace pilotlight
