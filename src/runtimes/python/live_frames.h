#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtimes/python/frame_cache.h"
#include "runtimes/python/objects.h"

namespace pilotlight::python {

// Where code can find an object by name.
struct Scope {
  Object globals = 0;
  std::array<Object, 2> arguments{};  // The first locals, such as `self`. They may be in cells.
};

// A frame as it is in memory now, of a thread or of a suspended coroutine.
struct LiveFrame {
  std::uint64_t address = 0;
  Object code = 0;
  std::uint32_t offset = 0;
  Scope scope;
  FrameCache::Frame name;  // Only for a coroutine's.

  // Without its class, which versions before 3.11 do not record.
  std::string_view function() const;
  std::string_view file() const { return name->lines.front().file; }
};

// A coroutine and those that it awaits.
struct AwaitChain {
  std::vector<LiveFrame> frames;  // Outermost first.
  bool is_suspended = false;      // If not, it has yet to start, is running, or has finished.
  bool has_finished = false;
  bool ends_in_extension = false;  // In a coroutine that is compiled, as by Cython.
  Cut cut = Cut::kWhole;
};

// Reads frames from outside, while the process runs on.
class LiveFrames {
 public:
  LiveFrames(Objects& objects, FrameCache& names) : objects_(objects), names_(names) {}

  // Before each round of reading: code may have been freed since the last.
  void Expire(Instant now);

  AwaitChain OfCoroutine(Object coroutine);
  // Innermost first, given a PyThreadState.
  std::vector<LiveFrame> OfThread(std::uint64_t thread) const;

  // Whether the frame is in the body of a `with` on that object.
  bool IsInsideWith(const LiveFrame& frame, Object manager);

 private:
  using Words = std::array<std::uint64_t, 64>;

  // A range of instructions, and how much of the value stack is in use throughout it.
  struct Handler {
    std::uint32_t start, end, depth;
  };
  struct Code {
    std::uint64_t digest = 0;
    std::uint64_t fingerprint = 0;
    std::uint32_t local_count = 0;
    Object exception_table = 0;
    std::optional<std::vector<Handler>> handlers;
    Instant read;
    Instant checked;
  };

  Code* CodeAt(Object address);
  bool ReadWords(std::uint64_t address, Words& words) const;
  LiveFrame FrameIn(std::uint64_t address, std::span<const std::uint64_t> words) const;
  Object AddGenerator(Object generator, Words& words, AwaitChain& chain);
  std::pair<std::uint64_t, std::uint32_t> GuardedSlots(const LiveFrame& frame);

  Objects& objects_;
  FrameCache& names_;
  Instant now_;
  std::unordered_map<Object, Code> codes_;
};

}  // namespace pilotlight::python
