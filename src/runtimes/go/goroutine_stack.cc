#include "runtimes/go/goroutine_stack.h"

#include <algorithm>
#include <utility>

#include "symbols/walk_cut.h"

namespace pilotlight::go {
namespace {

constexpr std::uint64_t kMaxStackBytes = 32 << 10;

}  // namespace

std::optional<std::uint64_t> GoroutineStack::FirstArgument(std::size_t frame) const {
  if (frame + 1 >= frames.size()) return std::nullopt;
  const std::uint64_t link_register = kHostMachine == Machine::kArm64 ? 8 : 0;
  return copy.Read({frames[frame + 1].sp + link_register});
}

ProcessMemory::Range StackWalker::RangeOf(const Goroutine& goroutine) {
  const std::uint64_t high = goroutine.stack_high;
  if (goroutine.stack_low >= high) return {};
  if (goroutine.state == Goroutine::State::kRunning) {
    const std::uint64_t size = std::min(high - goroutine.stack_low, kMaxStackBytes);
    return {high - size, size};
  }
  if (goroutine.sp < goroutine.stack_low || goroutine.sp >= high) return {};
  if (goroutine.pc == goroutine.entry) return {};  // It has yet to start.
  return {goroutine.sp, std::min(high - goroutine.sp, kMaxStackBytes)};
}

RuleAnswer StackWalker::RuleAt(RuntimeAddress address, const Space& space) {
  if (const auto known = rules_.find(address.value); known != rules_.end()) {
    return {RuleAnswer::Kind::kCode, known->second};
  }
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr || !mapping->file) return {RuleAnswer::Kind::kNotCode};
  const std::optional<ElfAddress> elf = mapping->file->ToElfAddress(mapping->ToFileOffset(address));
  if (!elf) return {RuleAnswer::Kind::kCode};
  UnwindRule rule = mapping->file->image->table.RuleAt(*elf);
  // Callers in C, beyond a callback, are on a thread's stack.
  if (rule.kind != kUnwindOffset && rule.kind != kUnwindRoot) rule = {};
  rules_.emplace(address.value, rule);
  return {RuleAnswer::Kind::kCode, rule};
}

GoroutineStack StackWalker::Walk(const Goroutine& goroutine, std::string_view bytes,
                                 const Space& space) {
  GoroutineStack stack;
  stack.copy.Append({goroutine.sp}, bytes);
  stack.copy.truncated = goroutine.sp + bytes.size() < goroutine.stack_high;
  UnwindState state{.pc = goroutine.pc, .sp = goroutine.sp, .origin = kFrameCalled};
  std::vector<RuntimeAddress> addresses;
  addresses.reserve(32);
  stack.frames.reserve(32);
  const auto lookup = [&](RuntimeAddress address) {
    stack.frames.push_back({address, state.sp});
    return RuleAt(address, space);
  };
  stack.cut = CutOf(WalkStack(state, stack.copy, std::cref(lookup), addresses));
  stack.frames.resize(addresses.size());
  return stack;
}

// Nothing for a call through a register.
std::optional<std::uint64_t> StackWalker::CalleeBefore(std::uint64_t return_address) const {
  const std::string code = memory_.Bytes(return_address - 5, 5).value_or("");
  if (!code.starts_with('\xe8')) return std::nullopt;
  return return_address + FieldAt<std::int32_t>(code, 1);
}

GoroutineStack StackWalker::Descend(const Goroutine& goroutine, std::string_view bytes,
                                    const Space& space) {
  constexpr std::uint64_t kLargestFrame = 8 << 10;
  constexpr std::uint64_t kAboveRoot = 128;
  constexpr std::size_t kMaxFrames = 128;
  const std::uint64_t low = goroutine.stack_high - bytes.size();
  const auto word_at = [&](std::uint64_t address) { return FieldAt(bytes, address - low); };
  GoroutineStack stack;
  stack.copy.Append({low}, bytes);
  if (kHostMachine != Machine::kX86) return stack;

  for (std::uint64_t sp = goroutine.stack_high;
       stack.frames.empty() && goroutine.stack_high - sp < kAboveRoot; sp -= 8) {
    const std::uint64_t call = word_at(sp - 8) - 1;
    if (functions_.At(call).name == "runtime.goexit") stack.frames.push_back({{call}, sp});
  }
  std::optional<std::uint64_t> callee = goroutine.entry;
  // A frame's last call left its return address just below that frame, whose size the table has.
  for (std::size_t depth = 1; stack.frames.size() == depth && depth < kMaxFrames; ++depth) {
    const std::uint64_t top = stack.frames.back().sp;
    for (std::uint64_t size = 16; size <= kLargestFrame && size < top - low; size += 8) {
      const std::uint64_t call = word_at(top - size - 8) - 1;
      if (space.Find({call}) == nullptr) continue;
      if (callee && functions_.At(call).entry != *callee) continue;
      if (std::cmp_not_equal(RuleAt({call}, space).rule.cfa_offset, size)) continue;
      stack.frames.push_back({{call}, top - size});
      callee = CalleeBefore(call + 1);
      break;
    }
  }
  if (callee && !stack.frames.empty()) {
    // One of these is past its prologue and not in an epilogue.
    const std::uint64_t end = functions_.At(*callee).end;
    std::int32_t size = 0;
    for (std::uint64_t at = *callee; at < std::min(end, *callee + 64); at += 8) {
      size = std::max(size, RuleAt({at}, space).rule.cfa_offset);
    }
    stack.callee = {{*callee}, stack.frames.back().sp - size};
  }
  std::ranges::reverse(stack.frames);
  return stack;
}

}  // namespace pilotlight::go
