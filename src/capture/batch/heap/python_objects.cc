#include "capture/batch/heap/python_objects.h"

#include <algorithm>
#include <numeric>

namespace pilotlight {
namespace {

constexpr Duration kTick = 10ms;
constexpr Duration kCensusGap = 200ms;
constexpr std::size_t kCensusesPerFloor = 6;  // Their least leaves out what comes and goes.
constexpr double kMinGrowth = 8 << 10;

constexpr Duration kQuiet = 80ms;  // An object that stays untouched this long gets a vote.
constexpr Duration kLongestWatch = 600ms;
constexpr Duration kLongestAudit = 4s;
constexpr Duration kLongestTrial = 5s;  // Of a vote whose stack's others have lapsed.
constexpr std::size_t kMaxVotes = 2048;

constexpr Duration kWriteCost = 10us;  // A debug trap and a stack, in a virtual machine.
constexpr Duration kBurst = 100ms;

}  // namespace

PythonObjects::PythonObjects(std::shared_ptr<Process> process, WriteSource* writes, Unwind unwind)
    : process_(std::move(process)),
      writes_(writes),
      unwind_(std::move(unwind)),
      memory_(process_->pid) {}

void PythonObjects::AddWrite(const AttributedSample& sample) {
  const heap::AllocationInfo& write = sample.raw.allocation->info;
  const auto watch = std::ranges::find_if(watches_, [&](const Watch& each) {
    return each.block + each.offset == write.id && each.since <= sample.raw.time;
  });
  // Python's frames must be those of the moment, which the kernel reads once it has been told how.
  const bool has_frames = sample.raw.stack->managed != nullptr;
  if (!has_frames || sample.raw.stack->rest) unwind_(sample);
  if (watch == watches_.end()) return;
  watch->received += has_frames;
  if (write.size == 1 && watch->value != 2) watch->last_birth = sample;
  watch->value = write.size;
  watch->last_write = sample;
}

Instant PythonObjects::Maintain(Instant now) {
  const Duration elapsed = now - std::exchange(last_call_, now);
  allowance_ =
      std::min(allowance_ + std::chrono::duration_cast<Duration>(elapsed * kProbeBudget), kBurst);
  if (now >= next_census_) TakeCensus(now);
  if (writes_ == nullptr) return next_census_;

  for (std::size_t number = 0; number < watches_.size(); ++number) {
    Watch& watch = watches_[number];
    const std::uint64_t writes = writes_->Writes(process_->pid, number);
    if (writes > watch.writes) {
      const Duration cost = kWriteCost * static_cast<std::int64_t>(writes - watch.writes);
      cost_ += cost;
      allowance_ -= cost;
      watch.writes = writes;
      watch.last_change = now;
    }
    const bool was_on = watch.block != 0;
    if (was_on && writes <= WriteSource::kMaxWrites &&
        !(watch.is_audit ? ConcludeAudit(watch, now) : Conclude(watch, now))) {
      continue;
    }
    watch = allowance_ < 0ns ? Watch() : number == 0 ? ChooseAudit() : ChooseFreeBlock();
    watch.since = watch.last_change = Monotonic::now();
    if (was_on || watch.block != 0)
      writes_->Watch(process_->pid, number, watch.block + watch.offset);
  }
  return now + kTick;
}

void PythonObjects::TakeCensus(Instant now) {
  const std::uint64_t pool_size = pools_.pool_size();
  const PoolCandidates candidates = PoolCandidates::Of(process_->pid, pool_size);
  const PythonPools::Census census =
      pools_.Count(candidates.addresses, static_cast<double>(candidates.one_in));
  if (pools_.pool_size() != pool_size) return;  // Most were passed over.
  RecheckVotes(now);
  next_census_ = now + std::max(kCensusGap, 10 * (Monotonic::now() - now));

  recent_.push_back(census);
  if (recent_.size() < kCensusesPerFloor) return;
  PythonPools::Census floor = census;
  for (const PythonPools::Census& each : recent_) {
    std::ranges::transform(floor, each, floor.begin(),
                           [](double a, double b) { return std::min(a, b); });
  }
  recent_.pop_front();
  if (!baseline_) baseline_ = floor;
  std::ranges::transform(floor, *baseline_, growth_.begin(),
                         [](double held, double before) { return std::max(held - before, 0.0); });
}

void PythonObjects::RecheckVotes(Instant now) {
  std::erase_if(votes_, [&](const Vote& vote) {
    const auto content = pools_.Inspect(vote.block, vote.size_class);
    if (content && content->fingerprint == vote.fingerprint) return false;
    Lapse(vote, now);
    return true;
  });
}

void PythonObjects::Lapse(const Vote& vote, Instant now) {
  Record& record = records_[StackDigest(*vote.sample.raw.stack)];
  ++record.lapsed;
  record.longest_life = std::max(record.longest_life, now - vote.sample.raw.time);
}

// False while it is worth watching on.
bool PythonObjects::Conclude(Watch& watch, Instant now) {
  SizeClass& size_class = classes_[watch.size_class];
  const bool is_overdue = now - watch.since > kLongestWatch;
  if (is_overdue) size_class.depth = std::max<std::size_t>(size_class.depth / 2, 1);
  if (now - watch.last_change < kQuiet) return is_overdue;
  const auto content = pools_.Inspect(watch.block, watch.size_class);
  if (!content || content->is_dead || !pools_.IsInUse(watch.block, watch.size_class)) {
    return is_overdue;
  }
  size_class.depth = std::min<std::size_t>(size_class.depth + size_class.depth / 2 + 1, 256);

  // The count of a container is the one word that is set whenever it is reused. Other blocks have a
  // length or an item at 16, which is left alone once they are filled.
  size_class.offset = content->count_offset.value_or(16);
  const auto& owner = content->count_offset ? watch.last_birth : watch.last_write;
  const bool is_right_word = watch.offset == size_class.offset || watch.size_class == 0;
  const bool saw_all = watch.received == writes_->Writes(process_->pid, &watch - watches_.data());
  if (owner && is_right_word && saw_all && votes_.size() < kMaxVotes) {
    unwind_(*owner);
    votes_.push_back({*owner, watch.block, watch.size_class, content->fingerprint});
    ++records_[StackDigest(*owner->raw.stack)].cast;
  }
  return true;
}

// A ring of equal objects renews a block without changing it, which only a watchpoint can see.
bool PythonObjects::ConcludeAudit(const Watch& watch, Instant now) {
  const auto vote = std::ranges::find(votes_, watch.block, &Vote::block);
  if (vote == votes_.end()) return true;
  const bool is_renewed =
      pools_.Inspect(watch.block, watch.size_class).value_or(PythonPools::Content()).count_offset
          ? watch.last_birth.has_value()
          : watch.writes != 0;
  if (!is_renewed && now - watch.since < kLongestAudit) return false;
  Record& record = records_[StackDigest(*vote->sample.raw.stack)];
  ++record.audits;
  if (is_renewed) {
    ++record.failed_audits;
    Lapse(*vote, now);
    votes_.erase(vote);
  }
  return true;
}

PythonObjects::Watch PythonObjects::ChooseFreeBlock() {
  if (growth() < kMinGrowth) return {};
  // By the root, so that the sizes that grow less get some votes too.
  PythonPools::Census weights{};
  std::ranges::transform(growth_, weights.begin(), [this](double bytes) {
    return bytes < growth() / 100 ? 0 : std::sqrt(bytes);
  });
  const auto size_class =
      std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random_);
  const std::vector<std::uint64_t> blocks = pools_.NextBlocks(size_class);
  if (blocks.empty()) return {};
  const std::uint64_t block =
      blocks[random_() % std::min(blocks.size(), classes_[size_class].depth)];
  if (std::ranges::count(watches_, block, &Watch::block) != 0) return {};
  return {block, size_class, size_class == 0 ? 0 : classes_[size_class].offset};
}

// The oldest vote of the stack that has most of them for each audit so far.
PythonObjects::Watch PythonObjects::ChooseAudit() {
  const Instant now = Monotonic::now();
  const Vote* chosen = nullptr;
  double most = 0;
  for (const Vote& vote : votes_) {
    const Record& record = records_[StackDigest(*vote.sample.raw.stack)];
    const double need = record.cast / std::pow(4.0, record.audits);
    if (need <= most || !Counts(vote, now)) continue;
    most = need;
    chosen = &vote;
  }
  if (chosen == nullptr) return ChooseFreeBlock();
  const auto content = pools_.Inspect(chosen->block, chosen->size_class);
  const std::size_t offset = content.value_or(PythonPools::Content()).count_offset.value_or(16);
  return {chosen->block, chosen->size_class, chosen->size_class == 0 ? 0 : offset,
          /*is_audit=*/true};
}

// Objects that only live for some seconds get votes too, and many, but those lapse.
bool PythonObjects::Counts(const Vote& vote, Instant now) const {
  const auto found = records_.find(StackDigest(*vote.sample.raw.stack));
  const Record record = found == records_.end() ? Record() : found->second;
  return 2 * record.lapsed <= record.cast && 2 * record.failed_audits <= record.audits &&
         now - vote.sample.raw.time >= std::min(2 * record.longest_life, kLongestTrial);
}

double PythonObjects::growth() const { return std::reduce(growth_.begin(), growth_.end()); }

std::vector<AllocationStacks::LiveTotal> PythonObjects::SumByStack(Instant now) const {
  std::array<std::map<std::uint64_t, std::vector<const Vote*>>, PythonPools::kSizeClasses> by_stack;
  std::array<double, PythonPools::kSizeClasses> cast{};
  for (const Vote& vote : votes_) {
    if (!Counts(vote, now)) continue;
    by_stack[vote.size_class][StackDigest(*vote.sample.raw.stack)].push_back(&vote);
    ++cast[vote.size_class];
  }
  std::vector<AllocationStacks::LiveTotal> totals;
  for (std::size_t size_class = 0; size_class < by_stack.size(); ++size_class) {
    const double bytes = growth_[size_class];
    const auto add = [&](const AttributedSample& sample, double share, std::uint64_t votes) {
      const auto part = [&](double whole) {
        const double variance =
            votes == 0 ? 0 : whole * whole * share * (1 - share) / cast[size_class];
        return Value{std::llround(whole * share), std::max<std::uint64_t>(votes, 1), variance};
      };
      totals.push_back({sample, part(bytes),
                        part(bytes / static_cast<double>(PythonPools::SizeOf(size_class)))});
    };
    if (bytes == 0) continue;
    if (cast[size_class] == 0) add(UnobservedAllocation(process_), 1, 0);
    for (const auto& [digest, votes] : by_stack[size_class]) {
      add(votes.front()->sample, static_cast<double>(votes.size()) / cast[size_class],
          votes.size());
    }
  }
  return totals;
}

}  // namespace pilotlight
