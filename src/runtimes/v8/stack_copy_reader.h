#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include "runtimes/runtime.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/raw_frame.h"

namespace pilotlight::v8 {

// The start of the anonymous mapping at an address, or zero.
std::uint64_t AnonymousStart(const Space& space, std::uint64_t address);

// Reads raw frames from a copy of the stack, for frames that the kernel's reader did not see. By
// now a closure's address may hold another one. So a frame's function counts only if the frame's
// code is that function's, and either the closure agrees or the code was known before the sample.
class StackCopyReader {
 public:
  StackCopyReader(Heap& heap, Functions& functions, Codes& codes)
      : heap_(heap), functions_(functions), codes_(codes) {}

  // As the reader would have written them. A frame whose function is in doubt names none.
  RawFrame OfCaller(const RuntimeSample& sample, const TablelessFrame& at);
  std::pair<RawFrame, RawFrame> OfLeaf(const RuntimeSample& sample, const TablelessFrame& at);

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
    Instant first_seen;
    Instant checked;
    bool is_reused = false;  // Another function was here before.
  };
  enum class Evidence { kClosure, kClosureOrHistory };

  RawFrame Of(const RuntimeSample& sample, const V8Frame& frame, std::uint64_t address,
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
