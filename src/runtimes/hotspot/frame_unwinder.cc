#include "runtimes/hotspot/frame_unwinder.h"

#include <algorithm>

namespace pilotlight::hotspot {
namespace {

// By DWARF's numbers. On entering an interpreted method, rax may have the return address, rbx has
// the Method and r13 the caller's stack pointer. Later, r13 points at the running bytecode.
enum { kRax = 0, kRbx = 3, kR13 = 13 };

// On arm64: the Method, the running bytecode and the return address.
enum { kX12 = 12, kX22 = 22, kX30 = 30 };

// How far below the frame pointer an interpreted frame has these.
enum {
  kSenderSpSlot = 8,
  kMethodSlot = 24,
  kBytecodeSlot = kIsArm64 ? 72 : 64,
  kMonitorTopSlot = kBytecodeSlot + 8
};

constexpr std::uint64_t kLargestFrame = 1 << 20;
constexpr std::uint64_t kLargestStubFrame = 256;
constexpr std::uint64_t kBarrierCookie = -1;
// How many words code may push for a moment, beyond the frame that it declares.
constexpr std::uint64_t kMaxPushes = 8;

bool IsJustAbove(std::uint64_t address, std::uint64_t base) {
  return address % 8 == 0 && address - base < kLargestFrame;
}

}  // namespace

Steps FrameUnwinder::Walk(std::size_t max_frames) {
  Steps steps;
  Registers at{start_.pc, start_.sp, start_.fp};
  for (bool is_interrupted = start_.origin == kFrameInterrupted;; is_interrupted = false) {
    read_past_end_ = false;
    PhysicalFrame& frame = steps.frames.emplace_back(at.pc);
    const std::optional<Registers> caller = Step(at, is_interrupted, frame);
    if (!caller || (caller->sp <= at.sp && !is_interrupted)) {
      steps.cut = !read_past_end_    ? Cut::kUnknownRuntime
                  : stack_.truncated ? Cut::kStackTooLarge
                                     : Cut::kUnreadableStack;
    } else if (steps.frames.size() >= max_frames) {
      steps.cut = Cut::kTooDeep;
    } else if (at = *caller; layout_.HeapOf(at.pc) != nullptr) {
      continue;
    }
    steps.native = at;
    return steps;
  }
}

std::optional<Registers> FrameUnwinder::Step(Registers at, bool is_interrupted,
                                             PhysicalFrame& frame) {
  frame.site = is_interrupted ? code_.Find(at.pc, true) : FindCaller(at);
  if (frame.site == nullptr) return std::nullopt;
  const Blob::Kind kind = frame.site->blob->kind;
  if (kind == Blob::Kind::kInterpreter) {
    return is_interrupted ? LeaveInterruptedInterpreter(at, frame) : LeaveInterpreter(at, frame);
  }
  // Native code called these. It judges for itself whether the return address is one.
  const bool is_entry = kind == Blob::Kind::kUpcall || at.pc == layout_.call_stub_return;
  if (is_entry && frame.site->shape == FrameShape::kBuilt) {
    if (!IsJustAbove(at.fp, at.sp) || Word(at.fp + 8) == 0) return std::nullopt;
    return PopFrame(at.fp, 16);
  }
  const Site& site = *frame.site;
  const bool is_stub = kind == Blob::Kind::kStub;
  auto caller = is_interrupted ? LeaveInterrupted(site, at) : LeaveCalled(site, at);
  if (!caller && is_interrupted && is_stub) caller = LeaveToNative(site, at);
  if (!caller && (is_interrupted || is_stub)) caller = LeaveAfterPushes(site, at);
  if (!caller && is_interrupted && is_stub && !IsJustAbove(at.fp, at.sp)) {
    caller = LeaveBySavedFp(at);
  }
  return caller;
}

// Some stubs, such as SHA-512's, need rbp as a register. They save it near the top of their frame.
std::optional<Registers> FrameUnwinder::LeaveBySavedFp(const Registers& at) {
  constexpr std::uint64_t kLargestScratch = 1024;
  constexpr std::uint64_t kFarthest = 160;
  for (std::uint64_t slot = at.sp; slot < at.sp + kLargestScratch; slot += 8) {
    const std::uint64_t fp = stack_.Read({slot}).value_or(0);
    if (fp % 8 != 0 || fp - slot - 1 >= kFarthest) continue;
    const Registers caller = PopStubFrame({at.pc, at.sp, fp});
    if (IsCaller(caller, Proof::kNextFrame)) return caller;
  }
  return std::nullopt;
}

// The VM calls a few stubs itself, such as the one that goes on to call Java.
std::optional<Registers> FrameUnwinder::LeaveToNative(const Site& site, const Registers& at) {
  const bool has_frame = site.shape == FrameShape::kBuilt && at.fp - at.sp < kLargestStubFrame;
  for (const Registers& caller :
       {site.shape == FrameShape::kPushed ? PopFrame(at.sp, 16) : PopReturn(at, 0),
        has_frame ? PopStubFrame(at) : Registers{}}) {
    const Space::Mapping* mapping = space_.Find({caller.pc});
    if (mapping != nullptr && mapping->file) return caller;
  }
  return std::nullopt;
}

std::optional<Registers> FrameUnwinder::LeaveCalled(const Site& site, const Registers& at) {
  const Blob& blob = *site.blob;
  if (blob.kind == Blob::Kind::kCompiled) {
    // Before Java 25, arm64 pushes two words around an unrecorded call into the VM.
    if (const Registers pushed = PopFrame(at.sp + 16, blob.frame_size);
        kIsArm64 && !site.is_call && IsCaller(pushed, Proof::kBoth)) {
      return pushed;
    }
    return FirstCaller({PopFrame(at.sp, blob.frame_size)}, Proof::kCall);
  }
  return FirstCaller({PopFrame(at.sp, blob.frame_size), PopStubFrame(at)},
                     blob.is_java() ? Proof::kCall : Proof::kNextFrame);
}

// A frame's unused slots keep the return addresses of earlier calls, which would pass for callers.
// So the instructions decide where to look first, and the rest are tried only if that fails.
std::optional<Registers> FrameUnwinder::LeaveInterrupted(const Site& site, const Registers& at) {
  const Blob& blob = *site.blob;
  const Proof proof = blob.is_java() ? Proof::kCall : Proof::kNextFrame;
  const Registers frameless = PopReturn(at, 0);
  const Registers whole = PopFrame(at.sp, blob.frame_size);
  if (blob.kind == Blob::Kind::kFrameless) return LeaveAdapter(at);
  switch (site.shape) {
    case FrameShape::kAbsent:
      return FirstCaller({frameless}, proof);
    case FrameShape::kPushed:
      return FirstCaller({PopFrame(at.sp, 16)}, proof);
    case FrameShape::kUnsaved:
      return FirstCaller({{kIsArm64 ? frameless.pc : whole.pc, whole.sp, at.fp}}, proof);
    case FrameShape::kBuilt:
      break;
  }
  if (blob.kind == Blob::Kind::kCompiled) return FirstCaller({whole, frameless}, proof);
  return FirstCaller({whole, PopStubFrame(at), frameless}, proof);
}

// An adapter moves the return address through rax while it makes room for arguments.
std::optional<Registers> FrameUnwinder::LeaveAdapter(const Registers& at) {
  const Registers frameless = PopReturn(at, 0);
  if (kIsArm64) return FirstCaller({frameless, {frameless.pc, SenderSp(), at.fp}}, Proof::kBoth);
  const std::uint64_t rax = start_.registers[kRax];
  const std::uint64_t r13 = IsJustAbove(start_.registers[kR13], at.sp) ? start_.registers[kR13] : 0;
  return FirstCaller(
      {frameless, {frameless.pc, r13, at.fp}, {rax, r13, at.fp}, {rax, at.sp, at.fp}},
      Proof::kBoth);
}

std::optional<Registers> FrameUnwinder::LeaveAfterPushes(const Site& site, const Registers& at) {
  const Blob& blob = *site.blob;
  const bool has_frame = blob.kind == Blob::Kind::kCompiled && site.shape == FrameShape::kBuilt;
  for (std::uint64_t pushes = 0; pushes <= kMaxPushes; ++pushes) {
    const Registers caller =
        has_frame ? PopFrame(at.sp + 8 * pushes, blob.frame_size) : PopReturn(at, pushes);
    if (IsCaller(caller, blob.is_java() ? Proof::kBoth : Proof::kNextFrame)) return caller;
  }
  return std::nullopt;
}

std::optional<Registers> FrameUnwinder::LeaveInterpreter(const Registers& at,
                                                         PhysicalFrame& frame) {
  if (!IsInterpreterFrame(at)) return std::nullopt;
  frame.method_address = Word(at.fp - kMethodSlot);
  frame.saved_bytecode = Word(at.fp - kBytecodeSlot);
  // The frame takes room for its locals from its caller's, so it saves where that ended.
  const std::uint64_t sender_sp = std::max(Word(at.fp - kSenderSpSlot), at.fp + 16);
  return FirstCaller({{Word(at.fp + 8), sender_sp, Word(at.fp)}}, Proof::kCall);
}

std::optional<Registers> FrameUnwinder::LeaveInterruptedInterpreter(const Registers& at,
                                                                    PhysicalFrame& frame) {
  if (kIsArm64) {
    if (frame.site->shape != FrameShape::kBuilt && frame.site->enters_method) {
      frame.method_address = start_.registers[kX12];
      return FirstCaller({{start_.registers[kX30], SenderSp(), at.fp}}, Proof::kCall);
    }
    frame.running_bytecode = start_.registers[kX22];
    return LeaveInterpreter(at, frame);
  }
  const std::uint64_t rbx = start_.registers[kRbx];
  const std::uint64_t r13 = start_.registers[kR13];
  const Site& site = *frame.site;
  if (site.shape != FrameShape::kBuilt) {
    frame.method_address = rbx;
    const std::uint64_t on_stack = Word(at.sp + (site.shape == FrameShape::kPushed ? 8 : 0));
    return FirstCaller({{on_stack, r13, at.fp}, {start_.registers[kRax], r13, at.fp}},
                       Proof::kCall);
  }
  if (site.enters_method && at.fp - at.sp <= kMonitorTopSlot) {
    frame.method_address = at.fp - at.sp < kMethodSlot ? rbx : Word(at.fp - kMethodSlot);
    const std::uint64_t sender_sp = at.fp == at.sp ? r13 : Word(at.fp - kSenderSpSlot);
    return FirstCaller({{Word(at.fp + 8), sender_sp, Word(at.fp)}}, Proof::kCall);
  }
  // On the way out, after `leave`: rbx has the caller's stack pointer, and the return address is
  // popped into r13. The frame is gone, and with it the method.
  if (!site.enters_method && IsJustAbove(rbx, at.sp)) {
    const bool has_left = rbx > at.sp && rbx - 1 - at.sp < at.fp - at.sp;
    const auto caller =
        FirstCaller({{r13, rbx, at.fp}, {has_left ? Word(at.sp) : 0, rbx, at.fp}}, Proof::kCall);
    frame.has_returned = caller.has_value();
    if (caller) return caller;
  }
  frame.running_bytecode = r13;
  return LeaveInterpreter(at, frame);
}

// On arm64, while an interpreted method is entered: its caller's stack pointer.
std::uint64_t FrameUnwinder::SenderSp() const {
  return start_.registers[layout_.version < 21 ? 13 : 19];
}

// Leaves a frame that ends with the caller's rbp and the return address.
Registers FrameUnwinder::PopFrame(std::uint64_t sp, std::uint64_t size) {
  if (size < 16) return {};
  return {Word(sp + size - 8), sp + size, Word(sp + size - 16)};
}

Registers FrameUnwinder::PopReturn(const Registers& at, std::uint64_t depth) {
  if (kIsArm64) {
    const bool is_innermost = start_.origin == kFrameInterrupted && at.pc == start_.pc;
    return is_innermost ? Registers{start_.registers[kX30], at.sp + 16 * depth, at.fp}
                        : Registers{};
  }
  return {Word(at.sp + 8 * depth), at.sp + 8 * depth + 8, at.fp};
}

// By rbp, unless that is left over from a frame farther out, which would skip those between.
Registers FrameUnwinder::PopStubFrame(const Registers& at) {
  if (!IsJustAbove(at.fp, at.sp) || IsInterpreterFrame(at)) return {};
  Registers caller = PopFrame(at.fp, 16);
  // The barrier at a method's entry pushes this before it builds its frame.
  if (caller.pc == kBarrierCookie) caller = PopReturn(caller, 0);
  return caller;
}

// When a method is deoptimised, its frames' return addresses are turned to a handler.
Site* FrameUnwinder::FindCaller(Registers& at) {
  Site* site = code_.Find(at.pc, false);
  if (site == nullptr || site->blob->kind != Blob::Kind::kCompiled || site->is_call ||
      std::ranges::count(site->blob->deopt_handlers, at.pc) == 0) {
    return site;
  }
  at.pc = Word(at.sp + site->blob->original_pc_slot);
  Site* original = code_.Find(at.pc, false);
  return original != nullptr && original->blob == site->blob ? original : nullptr;
}

bool FrameUnwinder::IsCaller(Registers at, Proof proof) {
  if (at.sp == 0) return false;
  if (at.pc == layout_.call_stub_return) return IsJustAbove(at.fp, at.sp);
  const Site* site = FindCaller(at);
  if (site == nullptr) return false;
  switch (site->blob->kind) {
    case Blob::Kind::kInterpreter:
      return IsInterpreterFrame(at);
    case Blob::Kind::kCompiled:
      if (proof == Proof::kCall) return site->is_call;
      return (site->is_call || proof == Proof::kNextFrame) &&
             IsCaller(PopFrame(at.sp, site->blob->frame_size), Proof::kCall);
    case Blob::Kind::kFrameless:
      return false;
    default:
      return true;
  }
}

bool FrameUnwinder::IsInterpreterFrame(const Registers& at) {
  if (!IsJustAbove(at.fp, at.sp)) return false;
  // It is a count of words from rbp in newer versions.
  const std::uint64_t monitor_top = Word(at.fp - kMonitorTopSlot);
  // On arm64 a frame begins in what an interpreted caller has reserved and not used.
  const std::uint64_t overlap = kIsArm64 ? kLargestFrame / 2 : 0;
  return IsJustAbove(Word(at.fp - kSenderSpSlot), at.fp - overlap) &&
         (IsJustAbove(at.fp - kMonitorTopSlot, monitor_top) || -monitor_top - 9 < kLargestFrame);
}

std::optional<Registers> FrameUnwinder::FirstCaller(std::initializer_list<Registers> candidates,
                                                    Proof proof) {
  for (const Registers& candidate : candidates) {
    if (IsCaller(candidate, proof)) return candidate;
  }
  return std::nullopt;
}

std::uint64_t FrameUnwinder::Word(std::uint64_t address) {
  const std::optional<std::uint64_t> word = stack_.Read({address});
  read_past_end_ |= !word && address + 8 - stack_.end().value < kLargestFrame;
  return word.value_or(0);
}

}  // namespace pilotlight::hotspot
