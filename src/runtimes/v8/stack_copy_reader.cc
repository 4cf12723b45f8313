#include "runtimes/v8/stack_copy_reader.h"

namespace pilotlight::v8 {
namespace {

constexpr std::size_t kMaxKnown = 8192;
constexpr int kStableTimes = 2;

// What lies below the stack pointer was not copied, and stays zero.
std::optional<V8Frame> ReadFrame(const StackCopy& stack, const TablelessFrame& at) {
  if (at.fp < at.sp) return std::nullopt;
  const std::uint64_t pushed = std::min<std::uint64_t>(at.fp - at.sp, kV8BelowFp);
  V8Frame frame{};
  const std::span bytes(reinterpret_cast<char*>(&frame), sizeof frame);
  if (!stack.Read({at.fp - pushed}, bytes.subspan(kV8BelowFp - pushed))) return std::nullopt;
  return frame;
}

}  // namespace

std::uint64_t AnonymousStart(const Space& space, std::uint64_t address) {
  const Space::Mapping* mapping = space.Find({address});
  return mapping != nullptr && !mapping->file ? mapping->start.value : 0;
}

bool StackCopyReader::ReturnsToInterpreter(std::uint64_t address) {
  const auto known = returns_to_interpreter_.find(address);
  if (known != returns_to_interpreter_.end()) return known->second;
  const auto code = heap_.memory().Read<V8CodeBytes>(address - kV8CodeBefore);
  if (!code) return false;
  if (returns_to_interpreter_.size() == kMaxKnown) returns_to_interpreter_.clear();
  return returns_to_interpreter_[address] = V8ReturnsToInterpreter(&*code) != 0;
}

bool StackCopyReader::Runs(const Running& running, FunctionId function) {
  if (running.bytecode != 0) {
    const auto bytecode = functions_.BytecodeOf(function);
    return bytecode && bytecode->pointer == running.bytecode;
  }
  Code* code = codes_.Find(running.address, running.code_start);
  return code != nullptr && codes_.IsOf(*code, function);
}

std::uint64_t StackCopyReader::KeyOf(const Running& running) const {
  if (running.bytecode != 0) return running.bytecode;
  const Code* code = codes_.LastSeen(running.address);
  return code != nullptr ? code->header.start : 0;
}

// Whether what was learnt earlier also held at `time`.
bool StackCopyReader::HeldAt(Known& known, const Running& running, Instant time) {
  if (time < known.first_seen) return false;
  if (time < known.checked) return true;
  // With the process gone, only what had long stayed the same is trusted a little longer.
  if (!heap_.memory().Read<char>(KeyOf(running))) {
    return known.closure == running.closure &&
           kStableTimes * (time - known.checked) < known.checked - known.first_seen;
  }
  const Instant now = Monotonic::now();
  if (!Runs(running, known.function)) return false;
  known.checked = now;
  known.closure = running.closure;
  return true;
}

FunctionId StackCopyReader::Identify(const Running& running, Instant time, Evidence evidence) {
  if (const auto found = known_.find(KeyOf(running)); found != known_.end()) {
    Known& known = found->second;
    const bool agrees = known.closure == running.closure;
    if ((agrees || evidence == Evidence::kClosureOrHistory) && HeldAt(known, running, time)) {
      return known.function;
    }
    if (agrees && time < known.first_seen && !known.is_reused) return known.function;
  }
  const Instant now = Monotonic::now();
  const auto function = functions_.IdentifyClosure(running.closure);
  if (!function || !Runs(running, *function)) return {};
  if (known_.size() == kMaxKnown) known_.clear();
  Known& known = known_[KeyOf(running)];
  if (known.function != *function) {
    known = {.function = *function, .first_seen = now, .is_reused = known.function.shared != 0};
  }
  known.closure = running.closure;
  known.checked = now;
  // Where one function has followed another, an earlier sample could be of either.
  return known.is_reused && time < known.first_seen ? FunctionId{} : *function;
}

RawFrame StackCopyReader::Of(const RuntimeSample& sample, const V8Frame& frame,
                             std::uint64_t address, Evidence evidence) {
  if (const std::uint64_t code_start = AnonymousStart(sample.space, address)) {
    const Running running{.closure = frame.closure, .address = address, .code_start = code_start};
    return {kV8Compiled, address, Identify(running, sample.time, evidence)};
  }
  if (V8LooksInterpreted(&frame, kV8BelowFp) == 0) return {};
  return {kV8Interpreted, address, Identify({frame.closure, frame.bytecode}, sample.time, evidence),
          static_cast<std::uint32_t>(frame.bytecode_offset >> 32)};
}

RawFrame StackCopyReader::OfCaller(const RuntimeSample& sample, const TablelessFrame& at) {
  const auto frame = ReadFrame(sample.stack.rest->copy, at);
  if (!frame) return {};
  if (V8IsJavaScript(&*frame, at.fp - at.sp) == 0) {
    return {V8KindOfMarker(&heap_.layout().reader, &*frame, at.fp - at.sp),
            at.address,
            {frame->closure}};
  }
  if (AnonymousStart(sample.space, at.address) == 0 && !ReturnsToInterpreter(at.address)) return {};
  return Of(sample, *frame, at.address, Evidence::kClosureOrHistory);
}

std::pair<RawFrame, RawFrame> StackCopyReader::OfLeaf(const RuntimeSample& sample,
                                                      const TablelessFrame& at) {
  const StackCopy& stack = sample.stack.rest->copy;
  const V8Frame frame = ReadFrame(stack, at).value_or(V8Frame{});
  const std::uint64_t pushed = at.fp - at.sp;
  const bool is_javascript = V8IsJavaScript(&frame, pushed) != 0;
  const V8FrameKind marked = V8KindOfMarker(&heap_.layout().reader, &frame, pushed);
  RawFrame leaf{kV8Leaf, at.address};
  const bool is_anonymous = AnonymousStart(sample.space, at.address) != 0;
  if (is_anonymous && marked == kV8Other) {
    leaf.function = Of(sample, frame, at.address, Evidence::kClosureOrHistory).function;
  }
  if (!is_javascript) return {leaf, {marked, 0, {marked == kV8Wasm ? frame.closure : 0}}};

  // What is on top of the stack may be left over from an earlier call, so the closure must agree.
  std::uint64_t top = kHostMachine == Machine::kX86 ? stack.Read({at.sp}).value_or(0) : 0;
  if (top == at.fp) top = stack.Read({at.sp + 8}).value_or(0);
  const bool is_return = sample.space.Find({top - 1}) != nullptr;
  const bool is_handler = is_return && !is_anonymous &&
                          AnonymousStart(sample.space, top - 1) == 0 &&
                          ReturnsToInterpreter(top - 1);
  const RawFrame caller = Of(sample, frame, is_return ? top - 1 : 0,
                             is_handler ? Evidence::kClosureOrHistory : Evidence::kClosure);
  if (caller.function.shared != 0) return {leaf, caller};
  // Without a caller, either the frame is the leaf's own or its function is in doubt.
  if (is_anonymous) return {leaf, {kV8Compiled, 0, leaf.function}};
  const auto closure = functions_.IdentifyClosure(frame.closure);
  const auto function = closure ? functions_.Find(*closure) : nullptr;
  return {leaf, {function && !function->script ? kV8Other : kV8Compiled}};
}

}  // namespace pilotlight::v8
