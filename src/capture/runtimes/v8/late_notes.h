#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include "capture/runtimes/runtime.h"
#include "capture/runtimes/v8/code.h"
#include "capture/runtimes/v8/functions.h"
#include "capture/runtimes/v8/note.h"

namespace pilotlight::v8 {

// The start of the anonymous mapping at an address, or zero.
std::uint64_t AnonymousStart(const Space& space, std::uint64_t address);

// Takes notes from a copy of the stack, for frames that the kernel's reader did not see. By now a
// closure's address may hold another one. So a frame's function counts only if the frame's code is
// that function's, and either the closure agrees or the code was known before the sample.
class LateNotes {
 public:
  LateNotes(Heap& heap, Functions& functions, Codes& codes)
      : heap_(heap), functions_(functions), codes_(codes) {}

  // As the reader would have written them. A note whose function is in doubt names none.
  Note OfCaller(const RuntimeSample& sample, const BareFrame& at);
  std::pair<Note, Note> OfLeaf(const RuntimeSample& sample, const BareFrame& at);

 private:
  // Either bytecode or machine code.
  struct Running {
    std::uint64_t closure = 0;
    std::uint64_t bytecode = 0;
    std::uint64_t address = 0;
    std::uint64_t code_start = 0;
  };
  struct Known {
    FunctionId function;
    std::uint64_t closure = 0;
    Instant learnt;
    Instant checked;
    bool is_reused = false;  // Another function was here before.
  };
  enum class Evidence { kClosure, kClosureOrHistory };

  Note Of(const RuntimeSample& sample, const V8Frame& frame, std::uint64_t address,
          Evidence evidence);
  FunctionId Identify(const Running& running, Instant time, Evidence evidence);
  bool HeldAt(Known& known, const Running& running, Instant time);
  bool Runs(const Running& running, FunctionId function);
  std::uint64_t KeyOf(const Running& running) const;
  bool ReturnsToInterpreter(std::uint64_t address);

  Heap& heap_;
  Functions& functions_;
  Codes& codes_;
  std::unordered_map<std::uint64_t, Known> known_;  // By bytecode, or by the start of the code.
  std::unordered_map<std::uint64_t, bool> returns_to_interpreter_;
};

}  // namespace pilotlight::v8
