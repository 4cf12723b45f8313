#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "runtimes/python/code_object.h"
#include "runtimes/runtime.h"

namespace pilotlight::python {

inline constexpr std::string_view kLibrary = "[python]";

// Names the frames of one process, and remembers the code that it has used lately.
class FrameCache {
 public:
  using Frame = std::shared_ptr<const ManagedFrame>;

  FrameCache(const PythonLayout& layout, RuntimeHost& host) : layout_(layout), host_(host) {}

  // Nothing if its code cannot be read, and null for a frame that is not to be shown.
  std::optional<Frame> Find(const RawFrame& raw);

  std::size_t MemoryBytes() const { return recent_bytes_ + older_bytes_; }
  void Clear();

 private:
  struct Code {
    CodeObject object;
    std::map<std::uint32_t, Frame> frames;  // By line.
    std::size_t bytes = 0;
  };
  using Codes = std::unordered_map<std::uint64_t, Code>;  // By a hash of address and fingerprint.

  Code* FindCode(const RawFrame& raw);

  const PythonLayout& layout_;
  RuntimeHost& host_;
  Codes recent_;
  Codes older_;  // Dropped when `recent_` is full again.
  std::size_t recent_bytes_ = 0;
  std::size_t older_bytes_ = 0;
};

}  // namespace pilotlight::python
