#include "store/clickhouse/compactor.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "store/clickhouse/epoch.h"
#include "store/clickhouse/rollup.h"

namespace pilotlight::store::clickhouse {
namespace {

// A day that keeps getting batches is merged all the same once it has this many runs.
constexpr std::size_t kMaxChain = 64;
// A run that was begun this many epochs ago is taken for abandoned.
constexpr std::uint32_t kMaxEpochsToFinish = 48;

using BatchesByEpoch = std::map<std::uint32_t, std::uint64_t>;  // As Run::batches.

std::uint64_t BatchesOf(const Run& run, const BatchesByEpoch& batches) {
  std::uint64_t sum = 0;
  for (auto at = batches.lower_bound(run.first_epoch); at != batches.lower_bound(run.end_epoch);) {
    sum += at++->second;
  }
  return sum;
}

class Compaction {
 public:
  // `ended` is the epoch that has just ended.
  Compaction(const Schema& schema, RetentionPolicy& retention, std::uint32_t ended,
             std::stop_token cancel)
      : schema_(schema),
        retention_(retention),
        ended_(ended),
        first_day_(DayOf(retention.Horizon())),
        cancel_(std::move(cancel)) {}

  // No day or step that fails keeps the others from their turn.
  Result<> Compact() {
    RETURN_IF_ERROR(RetireLostRuns(schema_, cancel_));
    ASSIGN_OR_RETURN(const RunList list, ReadRuns(schema_, first_day_, /*all=*/false, cancel_));
    RETURN_IF_ERROR(ReadBatches());
    std::map<std::uint32_t, Chain> chains = list.ChainsByDay();
    for (const std::uint32_t day : std::views::keys(batches_)) chains[day];
    Result<> all;
    const auto note = [&all](Result<> step) {
      if (all) all = std::move(step);
    };
    for (auto& [day, chain] : std::views::reverse(chains)) note(Extend(day, chain));
    const bool is_rolled_up = all.has_value();
    for (const auto& [day, chain] : chains) note(Merge(day, chain));
    note(DeleteNeedless());
    if (is_rolled_up) note(NoteRolledUp());
    return all;
  }

 private:
  Result<> NoteRolledUp() const {
    Result<> dropped = schema_.DropFirstRollups(cancel_);
    RETURN_IF_ERROR(schema_.connection().AwaitReplicas(cancel_));
    RETURN_IF_ERROR(WriteRolledUpUntil(schema_, ended_));
    return dropped;
  }

  Result<> ReadBatches() {
    return schema_.connection().Select(
        fmt::format("SELECT day, epoch, sum({}) FROM {} FINAL WHERE kind = {} AND day >= {}"
                    " AND epoch < {} GROUP BY day, epoch",
                    kBatchHash, schema_.Table("samples"), Index(kWatched), first_day_, ended_),
        {cancel_}, [&](ByteReader& in) {
          BatchesByEpoch& of_day = batches_[in.Fixed<std::uint32_t>()];
          std::uint64_t& sum = of_day[in.Fixed<std::uint32_t>()];
          sum = in.Fixed<std::uint64_t>();
        });
  }

  // Adds a run of the batches that the chain lacks.
  Result<> Extend(std::uint32_t day, Chain& chain) {
    const BatchesByEpoch& batches = batches_[day];
    // A batch shows up after its epoch was rolled up if its server stood still, or is of format 1.
    const auto outdated = std::ranges::find_if(chain.runs, [&](const Run& run) {
      return run.first_epoch >= chain.sealed_until && run.end_epoch <= ended_ &&
             run.batches != BatchesOf(run, batches);
    });
    Run run{.day = day,
            .first_epoch = outdated == chain.runs.end() ? chain.end_epoch() : outdated->first_epoch,
            .end_epoch = ended_};
    if (batches.lower_bound(run.first_epoch) == batches.end()) return {};
    grown_.insert(day);
    chain.runs.erase(outdated, chain.runs.end());
    run.batches = BatchesOf(run, batches);
    ASSIGN_OR_RETURN(run, RollUp(schema_, run, cancel_));
    chain.runs.push_back(run);
    return {};
  }

  Result<> Merge(std::uint32_t day, const Chain& chain) const {
    if (chain.runs.empty()) return {};
    const bool seal = chain.sealed_until > 0 || day < DayOf(retention_.SampleHorizon());
    const bool is_needed = chain.runs.size() > 1 || seal != chain.runs.front().is_sealed;
    const bool is_over = day < DayOf(schema_.options().clock()) && !grown_.contains(day);
    if (!is_needed || (!is_over && chain.runs.size() < kMaxChain)) return {};
    RETURN_IF_ERROR(MergeRuns(schema_, chain.runs, seal, cancel_));
    return {};
  }

  Result<> DeleteNeedless() {
    ASSIGN_OR_RETURN(const RunList list, ReadRuns(schema_, first_day_, /*all=*/true, cancel_));
    RETURN_IF_ERROR(RetireReplaced(list.runs));
    Result<> dropped = DropRuns(list.runs);
    std::map<std::uint32_t, std::uint32_t> deletable;
    for (const auto& [day, chain] : list.ChainsByDay()) {
      const std::uint32_t end_epoch = SealedUntil(day, list.runs);
      if (end_epoch == 0 || end_epoch > chain.end_epoch()) continue;
      ASSIGN_OR_RETURN(const auto intact, IntactRuns(schema_, chain.runs, cancel_));
      if (intact.size() == chain.runs.size()) deletable[day] = end_epoch;
    }
    RETURN_IF_ERROR(DeleteSamples(deletable));
    return dropped;
  }

  // The epoch before which the day still has samples, all of them in a run that was sealed a whole
  // epoch ago. Zero if there is none.
  std::uint32_t SealedUntil(std::uint32_t day, std::span<const Run> runs) {
    std::set<std::uint64_t> maybe_deleted{0};
    const Run* last = nullptr;
    for (const Run& run : runs) {
      if (run.day != day || !run.is_sealed || run.since >= ended_) continue;
      maybe_deleted.insert(run.batches);
      if (last == nullptr || run.end_epoch > last->end_epoch) last = &run;
    }
    const std::uint64_t stored = last != nullptr ? BatchesOf(*last, batches_[day]) : 0;
    if (stored == 0) return 0;
    if (maybe_deleted.contains(last->batches - stored)) return last->end_epoch;
    LogWarning(
        "keeping the samples of {}: either some are still being deleted, or they were "
        "written by a server of format 1 and no query sees them",
        FormatRfc3339(StartOf(day)));
    return 0;
  }

  // Those that have expired, or were retired a whole epoch ago. One that is not listed stays.
  Result<> DropRuns(std::span<const Run> runs) const {
    std::set<std::uint64_t> retired;
    for (const Run& run : runs) {
      if (run.state == Run::State::kRetired && run.since < ended_) retired.insert(run.id);
    }
    std::vector<std::string> partitions;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT day, run, count() FROM {} GROUP BY day, run", schema_.Table("sums")),
        {cancel_}, [&](ByteReader& in) {
          const auto [day, id, rows] = std::tuple{
              in.Fixed<std::uint32_t>(), in.Fixed<std::uint64_t>(), in.Fixed<std::uint64_t>()};
          if (day < first_day_ || retired.contains(id))
            partitions.push_back(fmt::format("({}, {})", day, id));
        }));
    for (const std::string& partition : partitions) {
      RETURN_IF_ERROR(schema_.DropPartition("sums", "(day, run)", partition, cancel_));
    }
    return {};
  }

  Result<> RetireReplaced(std::span<const Run> runs) const {
    std::map<std::uint32_t, std::vector<const Run*>> live;  // By day.
    for (const Run& run : runs) {
      if (run.state == Run::State::kLive) live[run.day].push_back(&run);
    }
    std::vector<Run> retired;
    std::ranges::copy_if(runs, std::back_inserter(retired), [&](const Run& run) {
      if (run.state == Run::State::kBegun) return run.since + kMaxEpochsToFinish < ended_;
      return run.state == Run::State::kLive &&
             std::ranges::any_of(live[run.day], [&](auto* other) { return other->Replaces(run); });
    });
    return WriteRuns(schema_, retired, Run::State::kRetired);
  }

  // By epoch and not by partition, since a late batch may be arriving. Receipts stay, so that a
  // batch that is sent again still counts once. It is one statement, since each visits every part.
  Result<> DeleteSamples(const std::map<std::uint32_t, std::uint32_t>& end_epochs) const {
    if (end_epochs.empty()) return {};
    std::vector<std::string> days;
    days.reserve(end_epochs.size());
    for (const auto& [day, end] : end_epochs) {
      days.push_back(fmt::format("day = {} AND epoch < {}", day, end));
    }
    RETURN_IF_ERROR(schema_.DeleteRows(
        "samples", fmt::format("kind != {} AND ({})", Index(kReceipt), JoinText(days, " OR ")),
        cancel_));
    LogExpired("single samples",
               {StartOf(end_epochs.begin()->first), StartOf(end_epochs.rbegin()->first + 1)},
               "--raw-retention", retention_.raw_retention());
    const Connection& connection = schema_.connection();
    if (connection.is_recent() || !connection.has_replicas()) return {};
    // Old releases never change the part that a day got last by a quorum, so each shard gets
    // another.
    ByteWriter receipts;
    for (const std::uint32_t day : std::views::keys(end_epochs)) {
      for (std::uint64_t shard = 0; shard < 64; ++shard) {
        receipts.Fixed(day);
        receipts.Fixed(kReceipt);
        receipts.Fixed(shard);
      }
    }
    return connection.Insert(schema_.Table("samples") + " (day, kind, batch_low)", receipts.Take());
  }

  const Schema& schema_;
  RetentionPolicy& retention_;
  const std::uint32_t ended_;
  const std::uint32_t first_day_;
  const std::stop_token cancel_;
  std::map<std::uint32_t, BatchesByEpoch> batches_;  // By day, of the epochs before `ended_`.
  std::set<std::uint32_t> grown_;                    // The days that had some to roll up.
};

Result<> EndAndCompact(const Schema& schema, RetentionPolicy& retention, Epoch epoch,
                       const std::stop_token& cancel) {
  RETURN_IF_ERROR(StartEpochAfter(schema, epoch, cancel));
  RETURN_IF_ERROR(retention.Refresh(cancel));
  return Compaction(schema, retention, epoch.number, cancel).Compact();
}

}  // namespace

Result<> CompactEpoch(const Schema& schema, RetentionPolicy& retention,
                      const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const Epoch epoch, CurrentEpoch(schema, cancel));
  return EndAndCompact(schema, retention, epoch, cancel);
}

Result<> CompactIfDue(const Schema& schema, RetentionPolicy& retention,
                      const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const Epoch epoch, CurrentEpoch(schema, cancel));
  ASSIGN_OR_RETURN(const Time now, schema.ReadClock(cancel));
  // Either way, since ClickHouse's clock may be set back.
  if (std::chrono::abs(now - epoch.start) < kEpochLength) return {};
  return EndAndCompact(schema, retention, epoch, cancel);
}

// A sealed run is all that there is of its day, so it is never given up on one node's word.
Result<> RetireLostRuns(const Schema& schema, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const RunList list, ReadRuns(schema, 0, /*all=*/false, cancel));
  std::map<std::uint32_t, Chain> chains = list.ChainsByDay();
  std::vector<Run> lost = list.runs;
  std::erase_if(lost,
                [&](const Run& run) { return run.first_epoch < chains[run.day].sealed_until; });
  ASSIGN_OR_RETURN(const auto intact, IntactRuns(schema, lost, cancel));
  std::erase_if(lost, [&](const Run& run) { return intact.contains(run.id); });
  if (lost.empty()) return {};
  RETURN_IF_ERROR(WriteRolledUpUntil(schema, 0));
  return WriteRuns(schema, lost, Run::State::kRetired);
}

}  // namespace pilotlight::store::clickhouse
