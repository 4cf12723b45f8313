#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unwind/address.h"
#include "unwind/rule.h"
#include "unwind/state.h"

namespace pilotlight {

// Pieces of a thread's stack as they were when it was sampled. There may be holes between them.
class StackCopy {
 public:
  // In ascending order of address.
  void Append(RuntimeAddress start, std::string_view bytes);

  std::optional<std::uint64_t> Read(RuntimeAddress address) const;
  bool Read(RuntimeAddress address, std::span<char> to) const;  // All or nothing.
  RuntimeAddress end() const;
  std::size_t size() const { return bytes_.size(); }

  bool truncated = false;  // The stack goes on past end(), but copying it had a limit.

 private:
  struct Chunk {
    std::uint64_t start;
    std::size_t offset;  // In bytes_.
    std::size_t size;
  };
  std::vector<Chunk> chunks_;
  std::string bytes_;
};

// What the walker's caller knows of an address.
struct RuleAnswer {
  enum class Kind {
    kCode,     // `rule` applies; if it is kUnwindNone, the frame pointer is tried.
    kNotCode,  // No executable mapping is there.
    kNotYet,   // Its table is still being read.
  };
  Kind kind = Kind::kNotCode;
  UnwindRule rule{};
};
using RuleLookup = std::function<RuleAnswer(RuntimeAddress)>;

enum class WalkEnd {
  kRoot,
  kNoUnwindInfo,
  kUnreadableStack,
  kTooDeep,
  kStackTooLarge,
  kPaused,  // At a kNotYet. Calling again with the same arguments goes on from there.
};

// Walks from `state` towards the root, and appends each frame's address to `frames`, innermost
// first. A caller's address lies inside its call instruction.
WalkEnd WalkStack(UnwindState& state, const StackCopy& stack, const RuleLookup& lookup,
                  std::vector<RuntimeAddress>& frames);

// The registers that a walk needs, as perf_event_attr::sample_regs_user.
std::uint64_t PerfRegisterMask();

// The start of a walk, from the registers of a perf sample: one value per bit of `mask`.
UnwindState StateFromPerfRegisters(std::uint64_t mask, std::span<const std::uint64_t> values);

}  // namespace pilotlight
