#include "unwind/walker.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "unwind/step.h"

struct UnwindMemory {
  const pilotlight::StackCopy& stack;
  bool read_past_end = false;
};

// NOLINTNEXTLINE(misc-use-anonymous-namespace): step.h, which is C, declares it.
UNWIND_INLINE int UnwindRead(UnwindMemory* memory, __u64 address, __u64* word) {
  const auto read = memory->stack.Read({address});
  if (read) *word = *read;
  memory->read_past_end = !read && address + sizeof *word > memory->stack.end().value;
  return read.has_value();
}

namespace pilotlight {

void StackCopy::Append(RuntimeAddress start, std::string_view bytes) {
  if (chunks_.empty() || end() != start) chunks_.push_back({start.value, bytes_.size(), 0});
  chunks_.back().size += bytes.size();
  bytes_ += bytes;
}

RuntimeAddress StackCopy::end() const {
  return {chunks_.empty() ? 0 : chunks_.back().start + chunks_.back().size};
}

std::optional<std::uint64_t> StackCopy::Read(RuntimeAddress address) const {
  std::uint64_t word = 0;
  if (!Read(address, {reinterpret_cast<char*>(&word), sizeof word})) return std::nullopt;
  return word;
}

bool StackCopy::Read(RuntimeAddress address, std::span<char> to) const {
  const auto after = std::ranges::upper_bound(chunks_, address.value, {}, &Chunk::start);
  if (after == chunks_.begin()) return false;
  const Chunk& chunk = *std::prev(after);
  const std::uint64_t offset = address.value - chunk.start;
  if (chunk.size < to.size() || offset > chunk.size - to.size()) return false;
  std::memcpy(to.data(), bytes_.data() + chunk.offset + offset, to.size());
  return true;
}

WalkEnd WalkStack(UnwindState& state, const StackCopy& stack, const RuleLookup& lookup,
                  std::vector<RuntimeAddress>& frames) {
  UnwindMemory memory{stack};
  while (frames.size() < kMaxUserFrames) {
    const RuleAnswer answer = lookup({FrameAddress(&state)});
    if (answer.kind == RuleAnswer::Kind::kNotYet) return WalkEnd::kPaused;
    // An interrupted instruction is code for certain; a return address outside code is a misstep.
    if (answer.kind == RuleAnswer::Kind::kNotCode && state.origin != kFrameInterrupted) {
      return WalkEnd::kNoUnwindInfo;
    }
    frames.push_back({RecordedAddress(&state, &answer.rule)});
    switch (UnwindStep(&state, &answer.rule, &memory)) {
      case kStepMoved:
        break;
      case kStepRoot:
        return WalkEnd::kRoot;
      case kStepNoRule:
        return WalkEnd::kNoUnwindInfo;
      case kStepUnreadable:
        return memory.read_past_end && stack.truncated ? WalkEnd::kStackTooLarge
                                                       : WalkEnd::kUnreadableStack;
    }
  }
  return WalkEnd::kTooDeep;
}

namespace {

// DWARF's number for each of perf's registers.
constexpr int kPc = -1;
constexpr int kUnused = -2;
#ifdef UNWIND_ARM64
constexpr auto kDwarfNumbers = [] {
  std::array<int, 33> numbers{};
  for (int number = 0; number < 32; ++number) numbers.at(number) = number;
  numbers.back() = kPc;
  return numbers;
}();
#else
constexpr auto kDwarfNumbers =
    std::to_array({0,       3,       2,       1,       4, 5, 6,  7,  kPc, kUnused, kUnused, kUnused,
                   kUnused, kUnused, kUnused, kUnused, 8, 9, 10, 11, 12,  13,      14,      15});
#endif

}  // namespace

std::uint64_t PerfRegisterMask() {
  std::uint64_t mask = 0;
  for (std::size_t bit = 0; bit < kDwarfNumbers.size(); ++bit) {
    if (kDwarfNumbers[bit] != kUnused) mask |= 1ULL << bit;
  }
  return mask;
}

UnwindState StateFromPerfRegisters(std::uint64_t mask, std::span<const std::uint64_t> values) {
  UnwindState state{};
  std::uint64_t pc = 0;
  for (std::size_t bit = 0; bit < kDwarfNumbers.size() && !values.empty(); ++bit) {
    if ((mask >> bit & 1) == 0) continue;
    if (kDwarfNumbers[bit] == kPc) pc = values.front();
    if (kDwarfNumbers[bit] >= 0) state.registers[kDwarfNumbers[bit]] = values.front();
    values = values.subspan(1);
  }
  BeginFrameAt(&state, pc);
  return state;
}

}  // namespace pilotlight
