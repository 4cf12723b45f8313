#pragma once

#include <functional>
#include <memory>

#include "runtimes/hotspot/frame_unwinder.h"

namespace pilotlight::hotspot {

// Names the frames that a walk finds, and owns the caches of code and methods that both need.
class FrameNamer {
 public:
  FrameNamer(const Layout& layout, const ProcessMemory& memory)
      : layout_(layout),
        validator_(layout, memory),
        methods_(layout, memory, validator_),
        code_(layout, memory, validator_, methods_) {}

  // For each stack, or for all that are read at one time: Begin, Validated, Name, and then End.
  void Begin(Instant time, bool thread_is_still) { validator_.BeginSample(time, thread_is_still); }
  // Walks by what is cached, and then checks all of that at once. Nothing if it keeps changing.
  std::optional<Steps> Validated(const std::function<Steps(CodeCache&)>& walk);
  // Null for a frame that is not shown. Sets `unread` if it has to be called unknown.
  std::shared_ptr<const ManagedFrame> Name(const PhysicalFrame& frame, bool& unread);
  // True if the next samples should be fetched soon.
  bool End();

  std::size_t MemoryBytes() const { return methods_.MemoryBytes() + code_.MemoryBytes(); }
  void Clear();

 private:
  std::shared_ptr<const ManagedFrame> Find(const PhysicalFrame& frame);

  const Layout& layout_;
  CacheValidator validator_;
  Methods methods_;
  CodeCache code_;
  std::shared_ptr<const ManagedFrame> unknown_ =
      std::make_shared<ManagedFrame>(kJavaLibrary, std::vector<LineText>{{"[unknown Java code]"}});
  std::shared_ptr<const ManagedFrame> continuation_entry_ = std::make_shared<ManagedFrame>(
      kJavaLibrary, std::vector<LineText>{{"jdk.internal.vm.Continuation.enterSpecial",
                                           "jdk/internal/vm/Continuation.java"}});
};

}  // namespace pilotlight::hotspot
