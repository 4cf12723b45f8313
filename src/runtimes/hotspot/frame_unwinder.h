#pragma once

// Steps through HotSpot's frames. Compiled code uses the frame pointer as any other register, but
// has frames of a fixed size; the interpreter and most stubs keep it pointing at theirs.

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/frame.h"
#include "runtimes/hotspot/code_cache.h"
#include "symbols/code_file.h"
#include "unwind/walker.h"

namespace pilotlight::hotspot {

struct Registers {
  std::uint64_t pc = 0;
  std::uint64_t sp = 0;
  std::uint64_t fp = 0;
};

// A frame on the stack, before it has a name.
struct PhysicalFrame {
  std::uint64_t pc = 0;
  Site* site = nullptr;              // Null if the code there is unknown.
  bool enters_continuation = false;  // It is the return barrier, which stands for that frame.

  // For the interpreter's.
  bool has_returned = false;
  std::uint64_t method_address = 0;
  std::shared_ptr<Method> method;      // Left for the caller to look up.
  std::uint64_t saved_bytecode = 0;    // As of its last call.
  std::uint64_t running_bytecode = 0;  // From a register, which may be in use for something else.
};

struct Steps {
  std::vector<PhysicalFrame> frames;  // Innermost first, and at least one.
  std::optional<Cut> cut;
  Registers native;                // If not cut, the frame of the native code that called Java.
  bool has_frozen_frames = false;  // Those of a virtual thread that are in the heap.
};

class FrameUnwinder {
 public:
  FrameUnwinder(const Layout& layout, CodeCache& code, const Space& space, const StackCopy& stack,
                const UnwindState& start)
      : layout_(layout), code_(code), space_(space), stack_(stack), start_(start) {}

  Steps Walk(std::size_t max_frames);

 private:
  // What makes a return address into compiled code believable.
  enum class Proof {
    kCall,       // The compiler recorded a call there.
    kNextFrame,  // Its own caller is sound. Calls of most stubs are not recorded.
    kBoth,
  };

  std::optional<Registers> Step(Registers at, bool is_interrupted, PhysicalFrame& frame);
  std::optional<Registers> LeaveInterrupted(const Site& site, const Registers& at);
  std::optional<Registers> LeaveAdapter(const Registers& at);
  std::optional<Registers> LeaveAfterPushes(const Site& site, const Registers& at);
  std::optional<Registers> LeaveBySavedFp(const Registers& at);
  std::optional<Registers> LeaveToNative(const Site& site, const Registers& at);
  std::optional<Registers> LeaveCalled(const Site& site, const Registers& at);
  std::optional<Registers> LeaveInterpreter(const Registers& at, PhysicalFrame& frame);
  std::optional<Registers> LeaveInterruptedInterpreter(const Registers& at, PhysicalFrame& frame);
  std::uint64_t SenderSp() const;

  Registers PopFrame(std::uint64_t sp, std::uint64_t size);
  Registers PopReturn(const Registers& at, std::uint64_t depth);
  Registers PopStubFrame(const Registers& at);
  Site* FindCaller(Registers& at);
  bool IsCaller(Registers at, Proof proof);
  bool IsInterpreterFrame(const Registers& at);
  std::optional<Registers> FirstCaller(std::initializer_list<Registers> candidates, Proof proof);
  std::uint64_t Word(std::uint64_t address);  // Zero if it is not in the copy.

  const Layout& layout_;
  CodeCache& code_;
  const Space& space_;
  const StackCopy& stack_;
  const UnwindState& start_;
  bool read_past_end_ = false;
};

}  // namespace pilotlight::hotspot
