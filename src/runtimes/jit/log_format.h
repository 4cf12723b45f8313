#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/names.h"
#include "runtimes/jit/code_index.h"
#include "runtimes/jit/rate_limited_file.h"

namespace pilotlight {

// Of a file to which a compiler appends as it goes. It may end in the middle of a record.
class LogFormat {
 public:
  struct Window {
    std::string_view bytes;
    std::uint64_t offset = 0;  // Of those in the file.
    std::uint64_t file_size = 0;
    Instant written;  // Nothing in the file is newer.
    Instant wanted;   // Records that are newer are left for later.
  };

  static constexpr std::size_t kMinWindowBytes = 4096;  // Fewer only at the file's end.
  static constexpr std::size_t kLongestName = 1024;

  virtual ~LogFormat() = default;

  // Indexes the records at the window's start, and returns the offset from which to go on.
  virtual std::uint64_t Index(const Window& window, CodeIndex& index) = 0;

  // The function, and the line if it is known, at that many bytes into an entry's code.
  virtual std::optional<LineText> Describe(RateLimitedFile& file, const CodeIndex::Entry& entry,
                                           std::uint64_t offset) const = 0;
  // False if Describe would give the same for every offset.
  virtual bool HasLines(const CodeIndex::Entry& entry) const = 0;

  // Whether reading may begin in the middle of the file.
  virtual bool CanSkip() const = 0;
};

}  // namespace pilotlight
