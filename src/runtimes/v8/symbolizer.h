#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "runtimes/managed_stack.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/raw_frame.h"
#include "runtimes/v8/wasm.h"

namespace pilotlight::v8 {

struct Symbolized {
  std::shared_ptr<const ManagedFrame> frame;  // Null for what is not a script's function.
  bool is_sampled_function = true;            // Only a leaf's may be another.
  bool unread = false;  // It has no frame, or one without its line and what was inlined.
};

// Turns raw frames into named ones. One that was seen before costs one look-up.
class Symbolizer {
 public:
  Symbolizer(Heap& heap, Functions& functions, Codes& codes, WasmModules& wasm)
      : heap_(heap), functions_(functions), codes_(codes), wasm_(wasm) {}

  // `code_start` is that of the anonymous mapping with the frame's address, or zero if it is in
  // none.
  Symbolized Name(const RawFrame& raw, std::uint64_t code_start, Instant sampled);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

 private:
  Symbolized NameInterpreted(const RawFrame& raw);
  Symbolized NameCompiled(const RawFrame& raw, std::uint64_t code_start);
  Symbolized NameLeaf(const RawFrame& raw, std::uint64_t code_start, Instant sampled);
  Symbolized NameWasm(const RawFrame& raw);
  Symbolized NameFunction(FunctionId id, bool unread);
  bool IsInOwnFrame(const Code& code, std::uint64_t address) const;
  Code* FindCode(const RawFrame& raw, std::uint64_t code_start);

  Heap& heap_;
  Functions& functions_;
  Codes& codes_;
  WasmModules& wasm_;
  std::unordered_map<RawFrame, Symbolized, RawFrameHash> named_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
