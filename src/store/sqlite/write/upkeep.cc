#include "store/sqlite/write/upkeep.h"

#include <malloc.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

using Kind = Part::Kind;
using State = Part::State;

// Merging rewrites everything, so a large rollup is taken only with a fair amount of company.
// `rollups` are of one day.
std::vector<Part> WorthMerging(std::vector<Part> rollups, std::uint64_t most_bytes,
                               bool day_is_over) {
  constexpr std::size_t kFewestDuringDay = 12;
  constexpr std::size_t kMostAtOnce = 32;
  constexpr std::uint64_t kSmall = 1 << 20;
  std::map<std::int64_t, std::uint64_t> sizes;
  for (const Part& part : rollups) sizes[part.id] = FileSize(part.path);
  std::ranges::sort(rollups, {}, [&](const Part& part) { return sizes[part.id]; });
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (std::size_t at = 0; at < std::min(rollups.size(), kMostAtOnce); ++at) {
    const std::uint64_t size = sizes[rollups[at].id];
    if (bytes + size > most_bytes) break;
    if (size <= std::max(bytes * (day_is_over ? 16 : 1), kSmall)) count = at + 1;
    bytes += size;
  }
  rollups.resize(count >= (day_is_over ? 2 : kFewestDuringDay) ? count : 0);
  std::ranges::sort(rollups, {}, &Part::id);
  return rollups;
}

// Samples that have expired stay so, since rollups are all that is left of them. But a clock that
// was far ahead must not doom those of the time between, so only what has rollups counts.
Time EndOfExpiredSamples(const Snapshot& state) {
  Time end = Time::min();
  for (const Part& part : state.parts) {
    if (part.kind == Kind::kRollup && part.range.from < state.sample_horizon) {
      end = std::max(end, std::min(part.range.to, state.sample_horizon));
    }
  }
  return end;
}

}  // namespace

Result<> Upkeep::Run(const std::stop_token& cancel) {
  const std::scoped_lock lock(mutex_);
  const auto before = ledger_.state();
  Result<> result = RunSteps(cancel);
  if (!result || ledger_.state() != before) {
    ledger_.Sweep();
    malloc_trim(0);
  }
  return result;
}

Result<> Upkeep::RunSteps(const std::stop_token& cancel) {
  RETURN_IF_ERROR(Expire());
  RETURN_IF_ERROR(KeepToDiskLimit());
  for (const Part& head : ingest_.ClosedHeads()) {
    if (parts_.IsDamaged(head)) continue;
    RETURN_IF_ERROR(Excuse(Seal(head, cancel), {&head, 1}));
    RETURN_IF_ERROR(KeepToDiskLimit());
  }
  for (auto rollups = ChooseMerge(); !rollups.empty(); rollups = ChooseMerge()) {
    RETURN_IF_ERROR(Excuse(Merge(rollups, cancel), rollups));
    if (!ingest_.ClosedHeads().empty()) break;  // Those come first.
  }
  RETURN_IF_ERROR(SetAsideDamaged());
  return Expire();
}

Result<> Upkeep::ChangeAndSweep(const std::function<Result<>(Partition&)>& change) {
  RETURN_IF_ERROR(ledger_.Change(change));
  ledger_.Sweep();
  return {};
}

Result<> Upkeep::Excuse(Result<> result, std::span<const Part> inputs) {
  if (result) return result;
  const Error& error = result.error();
  for (const Part& part : inputs) {
    if (error.message.contains(part.path) && parts_.Recover(part, error)) return {};
  }
  return result;
}

Result<> Upkeep::SetAsideDamaged() {
  for (const auto state = ledger_.state(); Part part : state->parts) {
    if (part.state != State::kWhole || !parts_.IsDamaged(part)) continue;
    if (part.kind == Kind::kHead) {
      ingest_.CloseHead(/*now=*/true);
      part.range.to = CellOf(Tier::kMinute, options_.clock()).to;
    }
    part.state = State::kDamaged;
    RETURN_IF_ERROR(ledger_.Change([&](Partition& manifest) { return PutPart(manifest, part); }));
    LogWarning("set aside {0} as {0}{1}", part.path, kDamagedSuffix);
  }
  return {};
}

Result<> Upkeep::Expire() {
  const std::shared_ptr<const Snapshot> state = ledger_.state();
  const Time now = options_.clock();
  // It follows a longer retention back, so that older data can be filled in.
  const Time horizon = Horizon(now, options_.retention);
  const Time sample_horizon =
      std::max({EndOfExpiredSamples(*state), horizon, Horizon(now, options_.raw_retention)});
  bool matters = horizon < state->horizon || sample_horizon < state->sample_horizon;
  std::vector<Part> expired;
  for (const Part& part : state->parts) {
    if (part.kind == Kind::kHead && part.state == State::kWhole) continue;
    const bool samples = part.kind == Kind::kSamples;
    const Time limit = samples ? sample_horizon : horizon;
    const bool moved = limit != (samples ? state->sample_horizon : state->horizon);
    if (part.range.to <= limit) expired.push_back(part);
    // A rollup without samples beside it relies on that horizon too.
    matters = matters || (moved && part.range.from < limit) ||
              (sample_horizon != state->sample_horizon && part.range.from < sample_horizon &&
               part.range.to > state->sample_horizon);
  }
  if (!matters && expired.empty()) return {};
  return ChangeAndSweep([&](Partition& manifest) -> Result<> {
    for (const Part& part : expired) RETURN_IF_ERROR(RemovePart(manifest, part));
    RETURN_IF_ERROR(PutSetting(manifest, setting::kHorizon, ToNanos(horizon)));
    RETURN_IF_ERROR(PutSetting(manifest, setting::kSampleHorizon, ToNanos(sample_horizon)));
    return manifest.database().Run("DELETE FROM names WHERE added < ?", {horizon - 24h});
  });
}

Result<> Upkeep::KeepToDiskLimit() {
  if (options_.max_disk == 0) return {};
  // Leaves room for the open head to grow and be rolled up, or for a merge.
  const std::uint64_t room = std::min(options_.max_disk / 4, std::uint64_t{2} << 30);
  while (ledger_.DiskBytes() > options_.max_disk - room) {
    std::vector<Part> parts = ledger_.state()->parts;
    std::erase_if(parts, [](const Part& part) {
      return part.state == State::kDropped ||
             (part.kind == Kind::kHead && part.state == State::kWhole);
    });
    if (parts.empty()) break;
    Part oldest = std::ranges::min(parts, {}, [](const Part& part) {
      // A gauge may stretch samples past their day, and they must still go before its rollup.
      const Time end = std::min(part.range.to, CellOf(Tier::kDay, part.range.from).to);
      return std::tuple(end, part.kind, part.id);
    });
    oldest.state = State::kDropped;
    RETURN_IF_ERROR(ChangeAndSweep([&](Partition& manifest) {
      return oldest.kind == Kind::kSamples ? PutPart(manifest, oldest)
                                           : RemovePart(manifest, oldest);
    }));
    if (dropped_for_space_++ == 0) {
      LogWarning("the store has reached --max-disk ({}), so its oldest data is dropped early",
                 FormatBytes(static_cast<double>(options_.max_disk)));
    }
  }
  return {};
}

Result<> Upkeep::PackParts(std::span<Partition> inputs, PackJob job, bool with_samples,
                           std::vector<Part>& drafts) {
  const std::size_t first = drafts.size();
  ASSIGN_OR_RETURN(drafts.emplace_back(), ledger_.AddDraft(Kind::kRollup));
  job.rollup_path = Ledger::DraftPath(drafts.back());
  if (with_samples) {
    ASSIGN_OR_RETURN(drafts.emplace_back(), ledger_.AddDraft(Kind::kSamples));
    job.samples_path = Ledger::DraftPath(drafts.back());
  }
  RETURN_IF_ERROR(Pack(inputs, job));
  for (Part& part : std::span(drafts).subspan(first)) {
    ASSIGN_OR_RETURN(auto packed, Partition::Open(Ledger::DraftPath(part), Database::Mode::kRead));
    ASSIGN_OR_RETURN(part, DescribePart(part, packed));
  }
  return {};
}

Result<> Upkeep::Replace(std::span<const Part> old_parts, std::span<const Part> drafts,
                         std::span<const ProfileType> types) {
  for (const Part& part : drafts) {
    RETURN_IF_ERROR(InstallDatabase(Ledger::DraftPath(part), part.path));
  }
  return ChangeAndSweep([&](Partition& manifest) -> Result<> {
    for (const ProfileType& type : types) RETURN_IF_ERROR(manifest.AddType(type));
    for (const Part& part : old_parts) RETURN_IF_ERROR(RemovePart(manifest, part));
    for (const Part& part : drafts) RETURN_IF_ERROR(PutPart(manifest, part));
    return {};
  });
}

Result<> Upkeep::Seal(const Part& head, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(Partition input, Partition::Open(head.path, Database::Mode::kRead));
  std::vector<ProfileType> types;
  RETURN_IF_ERROR(input.CollectTypes(types));
  const Time now = options_.clock();
  ASSIGN_OR_RETURN(const auto watched, input.ReadWatched({Horizon(now, options_.retention)}));
  std::set<Time> days;
  for (const auto& [type, range] : watched) {
    for (Time day = FloorTime(range.from, 24h); day < range.to; day += 24h) days.insert(day);
  }
  const Time sample_horizon = ledger_.state()->sample_horizon;
  std::vector<Part> drafts;
  for (const Time day : days) {
    const PackJob job{.range = CellOf(Tier::kDay, day), .cancel = cancel};
    ASSIGN_OR_RETURN(const TimeRange held, input.WatchedHull("", job.range));
    const bool with_samples = WholeMinutes(held).to + kLongestGauge > sample_horizon;
    RETURN_IF_ERROR(PackParts({&input, 1}, job, with_samples, drafts));
  }
  return Replace({&head, 1}, drafts, types);
}

std::vector<Part> Upkeep::ChooseMerge() const {
  // A part is deleted whole, so under tight limits it must not grow to span much of them.
  const Duration longest = std::min<Duration>(options_.retention / 4, 24h);
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 30;
  const std::uint64_t most_bytes =
      options_.max_disk == 0 ? kLargest : std::min(options_.max_disk / 8, kLargest);
  std::map<std::pair<Time, Time>, std::vector<Part>> groups;
  for (const auto state = ledger_.state(); const Part& part : state->parts) {
    if (part.kind != Kind::kRollup || part.state != State::kWhole || parts_.IsDamaged(part)) {
      continue;
    }
    const Time start = part.range.from;
    groups[{FloorTime(start, 24h), FloorTime(start, longest)}].push_back(part);
  }
  for (auto& [start, rollups] : groups) {
    const bool day_is_over = start.first + 24h <= options_.clock();
    auto chosen = WorthMerging(std::move(rollups), most_bytes, day_is_over);
    if (!chosen.empty()) return chosen;
  }
  return {};
}

Result<> Upkeep::Merge(const std::vector<Part>& rollups, const std::stop_token& cancel) {
  std::vector<Partition> inputs;
  for (const Part& part : rollups) {
    ASSIGN_OR_RETURN(Partition input, Partition::Open(part.path, Database::Mode::kRead));
    inputs.push_back(std::move(input));
  }
  std::vector<Part> merged;
  RETURN_IF_ERROR(PackParts(inputs, {.input = Tier::kMinute, .cancel = cancel},
                            /*with_samples=*/false, merged));
  return Replace(rollups, merged, {});
}

}  // namespace pilotlight::store
