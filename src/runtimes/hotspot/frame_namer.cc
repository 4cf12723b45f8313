#include "runtimes/hotspot/frame_namer.h"

namespace pilotlight::hotspot {

std::optional<Steps> FrameNamer::Validated(const std::function<Steps(CodeCache&)>& walk) {
  // Stale code can hide further stale code, so a walk may have to start again more than once.
  constexpr int kMaxAttempts = 4;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Steps steps = walk(code_);
    for (PhysicalFrame& frame : steps.frames) {
      if (frame.method_address != 0) frame.method = methods_.Find(frame.method_address);
    }
    if (validator_.Validate()) return steps;
  }
  return std::nullopt;
}

std::shared_ptr<const ManagedFrame> FrameNamer::Name(const PhysicalFrame& frame, bool& unread) {
  // The stub by which the VM calls Java, or what is left of an interpreted frame that is returning.
  if (frame.pc == layout_.call_stub_return || frame.has_returned) return nullptr;
  if (frame.enters_continuation) return continuation_entry_;
  std::shared_ptr<const ManagedFrame> named = Find(frame);
  unread |= !named;
  return named ? named : unknown_;
}

std::shared_ptr<const ManagedFrame> FrameNamer::Find(const PhysicalFrame& frame) {
  if (frame.site == nullptr) return nullptr;
  if (frame.site->blob->kind != Blob::Kind::kInterpreter) return code_.Name(*frame.site, frame.pc);
  if (!frame.method || !validator_.Trusts(*frame.method)) return nullptr;
  Method& method = *frame.method;
  for (const std::uint64_t bytecode : {frame.running_bytecode, frame.saved_bytecode}) {
    const std::uint64_t index = bytecode - method.bytecodes;
    if (index < method.bytecode_size) return methods_.FrameOf(method, index);
  }
  // A frame that points into other bytecodes is of another method, which once had this address.
  const bool is_own = method.bytecode_size == 0 || frame.saved_bytecode == 0;
  return is_own ? methods_.FrameOf(method, 0) : nullptr;
}

bool FrameNamer::End() {
  methods_.Trim();
  code_.Trim();
  return validator_.TakeDrainSoon();
}

void FrameNamer::Clear() {
  methods_.Clear();
  code_.Clear();
}

}  // namespace pilotlight::hotspot
