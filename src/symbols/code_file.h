#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "base/monotonic.h"
#include "symbols/code_mapping.h"
#include "symbols/worker.h"
#include "unwind/address_space.h"

namespace pilotlight {

// One binary, shared by all the processes that map it.
struct CodeFile {
  enum class State { kUnread, kLoading, kReady, kUnusable };

  std::string path;
  Inode inode;
  std::uint32_t table_number = 0;  // Its name in the kernel's tables; never reused.
  State state = State::kUnread;
  std::unique_ptr<const Image> image;  // When kReady.
  // Closed when idle, since an open file pins its mount and its disk space.
  std::shared_ptr<const OpenBinary> binary;
  std::optional<std::tuple<std::int64_t, std::int64_t, std::int64_t>> size_and_mtime;
  Instant last_used;
  Instant next_attempt;  // To open or load it, after a failure.

  // Nothing if the image is not loaded, or the offset is not in its code.
  std::optional<ElfAddress> ToElfAddress(FileOffset offset) const {
    if (!image) return std::nullopt;
    for (const Image::Segment& segment : image->segments) {
      const std::uint64_t inside = offset.value - segment.offset.value;
      if (inside < segment.size) return ElfAddress{segment.address.value + inside};
    }
    return std::nullopt;
  }
};

// The executable mappings of one process.
using Space = AddressSpace<std::shared_ptr<CodeFile>>;

}  // namespace pilotlight
