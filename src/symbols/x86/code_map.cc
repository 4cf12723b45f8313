#include "symbols/x86/code_map.h"

namespace pilotlight::symbols {
namespace {

using Flow = Instruction::Flow;

bool Overlaps(const std::map<std::uint64_t, CodeMap::Known>& known, AddressRange range) {
  const auto after = known.lower_bound(range.end);
  return after != known.begin() &&
         std::prev(after)->first + std::prev(after)->second.size > range.start;
}

}  // namespace

// One attempt to follow all paths from an address. A call that is not known never to return is
// assumed to, and is the suspect if a contradiction follows.
class CodeMap::Trial {
 public:
  struct Path {
    std::uint64_t address = 0;
    StackState state;
    std::uint64_t last_call_end = 0;  // Zero if the path has made no call.
    bool has_aligned_call = false;
    bool has_jumped = false;  // To `address`, rather than run on to it.
  };

  Trial(CodeMap& map, const std::set<std::uint64_t>& dead_ends, std::uint64_t start, Proof proof)
      : map_(map), dead_ends_(dead_ends), start_(start), proof_(proof) {}

  // The path that led to a contradiction, if any.
  std::optional<Path> Run(const StackState& state) {
    for (paths_ = {{start_, state}}; !paths_.empty();) {
      const Path path = paths_.front();
      paths_.pop_front();
      if (!Step(path)) return path;
    }
    return std::nullopt;
  }

  bool IsProven() const {
    return proof_ == Proof::kNone || has_returned_ || has_joined_ ||
           (proof_ == Proof::kAlignedCall && has_aligned_call_);
  }

  void Commit(bool may_be_function) {
    if (may_be_function && !has_joined_) map_.functions_.insert(start_);
    if (proof_ == Proof::kNone && !has_returned_ && !has_joined_ && !has_lost_track_)
      map_.AddDeadEnd(start_);
    map_.known_.merge(found_);
    for (const std::uint64_t callee : callees_) map_.AddFunction(callee);
    for (const std::uint64_t callee : tail_callees_) map_.AddFunction(callee);
    for (const std::uint64_t pointer : pointers_) map_.AddPointer(pointer);
  }

 private:
  bool IsOtherFunction(std::uint64_t address) const {
    return address != start_ && (map_.functions_.contains(address) || callees_.contains(address) ||
                                 FindContaining(map_.gaps_, address) == nullptr);
  }

  bool Step(Path path) {
    if (IsOtherFunction(path.address)) {
      has_returned_ |= path.state.CanReturn() && path.has_jumped;
      has_lost_track_ = true;
      return path.state.CanReturn() || path.state.is_root;
    }
    if (const auto seen = found_.find(path.address); seen != found_.end())
      return seen->second.state.Agrees(path.state);
    if (const auto seen = map_.known_.find(path.address); seen != map_.known_.end()) {
      const bool agrees = seen->second.state.Agrees(path.state);
      has_joined_ |= agrees;
      return agrees;
    }
    const std::optional<Instruction> instruction = map_.Decode(path.address);
    if (!instruction) return false;
    const AddressRange range{path.address, path.address + instruction->size};
    if (Overlaps(found_, range) || Overlaps(map_.known_, range)) return false;
    found_[path.address] = {path.state, instruction->size,
                            instruction->flow == Flow::kJump && instruction->target == 0};
    const StackState::Outcome outcome = path.state.Apply(*instruction);
    has_lost_track_ |= outcome == StackState::Outcome::kUnknown;
    if (outcome != StackState::Outcome::kKnown) return outcome == StackState::Outcome::kUnknown;
    path.address = range.end;
    path.has_jumped = false;
    return Continue(path, *instruction);
  }

  bool Continue(const Path& next, const Instruction& instruction) {
    switch (instruction.flow) {
      case Flow::kNext:
        if (instruction.target != 0) pointers_.push_back(instruction.target);
        paths_.push_front(next);
        return true;
      case Flow::kBranch:
        Jump(next, instruction.target);
        paths_.push_front(next);
        return true;
      case Flow::kJump:
        Jump(next, instruction.target);
        return true;
      case Flow::kCall:
        return Call(next, instruction.target);
      case Flow::kReturn:
        has_returned_ |= next.state.CanReturn();
        return next.state.CanReturn();
      case Flow::kTrap:
        return true;
    }
    return false;
  }

  void Jump(Path path, std::uint64_t target) {
    has_lost_track_ |= target == 0;
    has_returned_ |= target == 0 && proof_ == Proof::kTailCall && path.state.CanReturn();
    if (target == 0) return;
    const auto next_function = map_.functions_.upper_bound(start_);
    const bool is_far =
        target < start_ || (next_function != map_.functions_.end() && target > *next_function);
    // The start of a mere block, whose function begins earlier, says nothing of what is far.
    if (is_far && map_.functions_.contains(start_) && path.state == StackState{} &&
        !map_.known_.contains(target))
      tail_callees_.push_back(target);
    path.address = target;
    path.has_jumped = true;
    paths_.push_front(path);
  }

  bool Call(Path next, std::uint64_t target) {
    if (next.state.return_register) return false;
    if (next.state.depth && !next.state.is_root) {
      // Running on into the next function adds its frame to ours, which misaligns its calls.
      const bool is_aligned = *next.state.depth % 16 == 8;
      if (!is_aligned && (next.has_aligned_call || proof_ != Proof::kNone)) return false;
      next.has_aligned_call = is_aligned;
      has_aligned_call_ |= is_aligned;
    }
    if (target != 0) callees_.insert(target);
    if (proof_ == Proof::kNone) map_.ExploreFunction(target);
    if (map_.never_returning_.contains(target)) return true;
    next.last_call_end = next.address;
    // Last, so that code which a branch also leads to is reached by that surer way first.
    if (!dead_ends_.contains(next.address) && !IsOtherFunction(next.address))
      paths_.push_back(next);
    return true;
  }

  CodeMap& map_;
  const std::set<std::uint64_t>& dead_ends_;
  std::uint64_t start_;
  Proof proof_;
  std::deque<Path> paths_;
  std::map<std::uint64_t, Known> found_;
  std::set<std::uint64_t> callees_;
  std::vector<std::uint64_t> tail_callees_;
  std::vector<std::uint64_t> pointers_;
  bool has_returned_ = false;
  bool has_joined_ = false;
  bool has_lost_track_ = false;
  bool has_aligned_call_ = false;
};

bool CodeMap::Explore(std::uint64_t start, const StackState& state, Proof proof) {
  constexpr std::size_t kMaxDeadEnds = 16;
  if (known_.contains(start) || FindContaining(gaps_, start) == nullptr) return false;
  for (std::set<std::uint64_t> dead_ends; dead_ends.size() <= kMaxDeadEnds;) {
    Trial trial(*this, dead_ends, start, proof);
    if (const std::optional<Trial::Path> wrong = trial.Run(state)) {
      // Where the start itself is in doubt, it is the likelier fault.
      if (wrong->last_call_end == 0 || (proof >= Proof::kReturn && !trial.IsProven())) return false;
      dead_ends.insert(wrong->last_call_end);
    } else {
      if (trial.IsProven()) trial.Commit(state == StackState{} || state.is_root);
      return trial.IsProven();
    }
  }
  return false;
}

void CodeMap::AddFunction(std::uint64_t start) {
  if (FindContaining(gaps_, start) != nullptr && functions_.insert(start).second)
    called_.push_back(start);
}

void CodeMap::AddPointer(std::uint64_t address) {
  if (FindContaining(gaps_, address) != nullptr) pointed_to_.push_back(address);
}

void CodeMap::ExploreQueued() {
  while (!called_.empty() || !pointed_to_.empty()) {
    const bool is_called = !called_.empty();
    std::deque<std::uint64_t>& queue = is_called ? called_ : pointed_to_;
    const std::uint64_t start = queue.front();
    queue.pop_front();
    if (is_called) {
      ExploreFunction(start);
    } else {
      Explore(start, {}, Proof::kAlignedCall);
    }
  }
}

void CodeMap::ExploreFunction(std::uint64_t start) {
  constexpr int kDeepestNesting = 64;
  AddFunction(start);
  if (nesting_ >= kDeepestNesting || !tried_.insert(start).second) return;
  ++nesting_;
  Explore(start, {}, Proof::kNone);
  --nesting_;
}

std::optional<Instruction> CodeMap::Decode(std::uint64_t address) {
  const AddressRange* gap = FindContaining(gaps_, address);
  if (gap == nullptr || --budget_ < 0) return std::nullopt;
  return Instruction::Decode(file_.BytesIn({address, gap->end}), address);
}

}  // namespace pilotlight::symbols
