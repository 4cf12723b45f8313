#include "runtimes/go/lock_use.h"

#include <algorithm>
#include <map>

namespace pilotlight::go {
namespace {

constexpr std::size_t kMaxSteps = 4000;
constexpr std::uint64_t kReaderCountOffset = 16;  // In sync.RWMutex.

// A number, or a loaded word plus a number. Few loads matter, so none is made before it does.
struct Word {
  static constexpr std::uint32_t kUnknown = UINT32_MAX;
  static constexpr std::uint32_t kPlain = UINT32_MAX - 1;

  std::uint32_t load = kUnknown;  // Else its position in Follower::loads_.
  std::uint64_t number = 0;
};

struct Path {
  std::size_t at = 0;
  std::array<Word, kNoRegister> registers;
  std::map<std::uint64_t, Word> stored;  // By address, over the copy of the stack.
};

class Follower {
 public:
  Follower(const Mutex& mutex, const StackCopy& stack, CodeReader& code,
           const ProcessMemory& memory)
      : mutex_(mutex), stack_(stack), code_(code), memory_(memory) {}

  // Each instruction is passed once, by the first path that reaches it.
  LockUse Follow(const Code& code, Path first, bool may_enter_calls) {
    LockUse found = LockUse::kNone;
    std::vector<bool> passed(code.instructions.size());
    std::vector<Path> paths;
    paths.push_back(std::move(first));
    while (!paths.empty()) {
      Path& path = paths.back();
      if (passed[path.at]) {
        paths.pop_back();
        continue;
      }
      if (++steps_ > kMaxSteps) return LockUse::kNone;
      passed[path.at] = true;
      const Instruction& instruction = code.instructions[path.at];
      const LockUse use = UseBy(instruction, path, may_enter_calls);
      if (use == LockUse::kLock) return use;
      const auto [next, target] = code.Successors(path.at);
      if (use != LockUse::kNone) found = use;
      if (use != LockUse::kNone || (!next && !target)) {
        paths.pop_back();
        continue;
      }
      Execute(instruction, path);
      path.at = target.value_or(next.value_or(0));
      if (next && target) paths.emplace_back(Path(path)).at = *next;
    }
    return found;
  }

 private:
  static Word AddressOrValue(const Operand& operand, const Path& path) {
    if (operand.kind == Operand::Kind::kUnknown) return {};
    if (operand.base == kNoRegister) return {Word::kPlain, operand.offset};
    const Word& base = path.registers[operand.base];
    return {base.load, base.number + operand.offset};
  }

  Word ValueOf(const Operand& operand, const Path& path) {
    const Word word = AddressOrValue(operand, path);
    if (operand.kind != Operand::Kind::kMemory || word.load == Word::kUnknown) return word;
    if (word.load == Word::kPlain) {
      if (const auto own = path.stored.find(word.number); own != path.stored.end()) {
        return own->second;
      }
      if (const auto copied = stack_.Read({word.number})) return {Word::kPlain, *copied};
    }
    loads_.push_back(word);
    return {static_cast<std::uint32_t>(loads_.size() - 1)};
  }

  std::optional<std::uint64_t> Resolve(Word word, int depth = 0) const {
    constexpr int kDeepest = 4;
    if (word.load == Word::kPlain) return word.number;
    if (word.load == Word::kUnknown || depth == kDeepest) return std::nullopt;
    const std::optional<std::uint64_t> address = Resolve(loads_[word.load], depth + 1);
    const auto loaded = address ? memory_.Read<std::uint64_t>(*address) : std::nullopt;
    return loaded ? std::optional(*loaded + word.number) : std::nullopt;
  }

  void Execute(const Instruction& instruction, Path& path) {
    constexpr std::size_t kMaxStored = 128;
    const bool is_move = instruction.kind == Instruction::Kind::kMove;
    const Word moved = is_move ? ValueOf(instruction.from, path) : Word();
    if (instruction.to.kind == Operand::Kind::kMemory) {
      const Word to = AddressOrValue(instruction.to, path);
      const std::uint64_t end = to.number + (is_move ? 8 : instruction.size);
      for (std::uint64_t at = to.number & ~7ULL; to.load == Word::kPlain && at < end; at += 8) {
        path.stored[at] = moved;
      }
      if (path.stored.size() > kMaxStored) steps_ = kMaxSteps;
    } else if (is_move && instruction.to.base != kNoRegister) {
      path.registers[instruction.to.base] = moved;
    }
    for (unsigned number = 0; instruction.spoils >> number != 0; ++number) {
      if ((instruction.spoils >> number & 1) != 0) path.registers[number] = {};
    }
  }

  // The first steps of Lock, Unlock, RLock and RUnlock are inlined, as one atomic instruction each.
  LockUse UseBy(const Instruction& instruction, const Path& path, bool may_enter_calls) {
    using enum Instruction::Kind;
    if (instruction.kind == kCall) return UseByCall(instruction, path, may_enter_calls);
    if (instruction.kind != kAtomicAdd && instruction.kind != kCompareAndSwap)
      return LockUse::kNone;
    const std::optional<std::uint64_t> address = Resolve(AddressOrValue(instruction.to, path));
    const bool is_readers = mutex_.is_read_write && address == mutex_.address + kReaderCountOffset;
    if (address != mutex_.address && !is_readers) return LockUse::kNone;
    const std::optional<std::uint64_t> added = Resolve(ValueOf(instruction.from, path));
    if (instruction.kind != kAtomicAdd || !added || static_cast<std::int32_t>(*added) != -1) {
      return LockUse::kLock;
    }
    return is_readers ? LockUse::kReadUnlock : LockUse::kUnlock;
  }

  LockUse UseByCall(const Instruction& call, const Path& path, bool may_enter_calls) {
    Callee callee = call.callee;
    // A deferred call, or a method of sync.Locker, is through a register.
    const bool is_direct = call.from.base == kNoRegister;
    const std::optional<std::uint64_t> target =
        is_direct ? std::nullopt : Resolve(ValueOf(call.from, path));
    if (target) callee = code_.CalleeAt(*target);
    if (callee == Callee::kLock || callee == Callee::kUnlock || callee == Callee::kReadUnlock) {
      if (Resolve(path.registers[kRax]) != mutex_.address) return LockUse::kNone;
      if (callee == Callee::kLock) return LockUse::kLock;
      return callee == Callee::kUnlock ? LockUse::kUnlock : LockUse::kReadUnlock;
    }
    const Code* inner = target && may_enter_calls ? code_.LockingCodeAt(*target) : nullptr;
    if (inner == nullptr) return LockUse::kNone;
    Path entered = path;
    entered.at = 0;
    entered.registers[kRsp] = {};
    return Follow(*inner, std::move(entered), /*may_enter_calls=*/false);
  }

  const Mutex& mutex_;
  const StackCopy& stack_;
  CodeReader& code_;
  const ProcessMemory& memory_;
  std::vector<Word> loads_;  // The address of each.
  std::size_t steps_ = 0;
};

}  // namespace

LockUse NextUse(const Mutex& mutex, const GoroutineStack::Frame& frame, const StackCopy& stack,
                CodeReader& code, const ProcessMemory& memory) {
  const Code* function = code.LockingCodeAt(frame.call.value);
  const auto resumed = function != nullptr ? function->Find(frame.call.value + 1) : std::nullopt;
  if (!resumed) return LockUse::kNone;
  Path path{*resumed};
  path.registers[kRsp] = {Word::kPlain, frame.sp};
  return Follower(mutex, stack, code, memory)
      .Follow(*function, std::move(path), /*may_enter_calls=*/true);
}

bool LoopsWhileLocked(const Mutex& mutex, const GoroutineStack::Frame& frame,
                      const StackCopy& stack, CodeReader& code, const ProcessMemory& memory) {
  constexpr std::size_t kMaxInstructions = 1000;
  const Code* function = code.LockingCodeAt(frame.call.value);
  if (function == nullptr || function->instructions.size() > kMaxInstructions) return false;
  const std::span<const Instruction> all = function->instructions;
  const auto leaves = [&](std::size_t at) {
    return all[at].kind == Instruction::Kind::kCall ||
           all[at].kind == Instruction::Kind::kAtomicAdd;
  };
  for (std::size_t lock = 0; lock + 1 < all.size(); ++lock) {
    if (all[lock].callee != Callee::kLock) continue;
    const GoroutineStack::Frame locked{{all[lock + 1].address - 1}, frame.sp};
    if (NextUse(mutex, locked, stack, code, memory) != LockUse::kUnlock) continue;
    const std::vector<bool> inside = function->Reachable(lock, leaves);
    for (std::size_t at = 0; at < all.size(); ++at) {
      const bool branches = inside[at] && all[at].kind == Instruction::Kind::kBranch;
      if (branches && function->Reachable(at, leaves)[at]) return true;
    }
  }
  return false;
}

}  // namespace pilotlight::go
