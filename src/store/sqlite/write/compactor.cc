#include "store/sqlite/write/compactor.h"

#include <malloc.h>

#include <algorithm>

#include "profile/memory_store.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/write/recovery.h"

namespace pilotlight::store {
namespace {

using Kind = Part::Kind;
using State = Part::State;

// Merging rewrites everything, so a large rollup is taken only with a fair amount of company.
// `rollups` are of one day.
std::vector<Part> WorthMerging(std::vector<Part> rollups, std::uint64_t max_bytes,
                               bool day_is_over) {
  constexpr std::size_t kMinDuringDay = 12;
  constexpr std::size_t kMaxAtOnce = 32;
  constexpr std::uint64_t kSmall = 1 << 20;
  std::map<std::int64_t, std::uint64_t> sizes;
  for (const Part& part : rollups) sizes[part.id] = FileSize(part.path);
  std::ranges::sort(rollups, {}, [&](const Part& part) { return sizes[part.id]; });
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (std::size_t at = 0; at < std::min(rollups.size(), kMaxAtOnce); ++at) {
    const std::uint64_t size = sizes[rollups[at].id];
    if (bytes + size > max_bytes) break;
    if (size <= std::max(bytes * (day_is_over ? 16 : 1), kSmall)) count = at + 1;
    bytes += size;
  }
  rollups.resize(count >= (day_is_over ? 2 : kMinDuringDay) ? count : 0);
  std::ranges::sort(rollups, {}, &Part::id);
  return rollups;
}

}  // namespace

Result<> Compactor::Run(const std::stop_token& cancel) {
  const std::scoped_lock lock(mutex_);
  cancel_ = cancel;
  const auto before = manifest_.state();
  const Result<> result = RunSteps();
  if (!result || files_pinned_ || manifest_.state() != before) {
    files_pinned_ = manifest_.RemoveObsoleteFiles() != 0;
    malloc_trim(0);
  }
  return result ? result : Fail(AsStoreFault(result.error()));
}

Result<> Compactor::RunSteps() {
  RETURN_IF_ERROR(manifest_.Repair());
  // First, since rebuilding needs the single samples that may be about to go. On a full disk these
  // fail, and must not keep the rest from making room.
  const Result<> repaired = SetAsideDamaged();
  const Result<> saved = expiry_.SaveSettings();
  RETURN_IF_ERROR(expiry_.DeleteForSpace());
  RETURN_IF_ERROR(expiry_.DeleteExpired());
  // Once the open head is rolled up, its samples can go too.
  if (!expiry_.CheckReserve()) heads_.CloseHead(/*now=*/true);
  for (const Part& head : heads_.ClosedHeads()) {
    // The new files take about twice the head's size.
    if (DiskSpaceAt(manifest_.directory()).available / 3 < FileSize(head.path)) continue;
    RETURN_IF_ERROR(WithInputs(
        {&head, 1}, [&](std::span<Partition> inputs) { return CompactHead(head, inputs[0]); }));
    RETURN_IF_ERROR(expiry_.DeleteForSpace());
  }
  for (auto rollups = ChooseMerge(); !rollups.empty(); rollups = ChooseMerge()) {
    const TimeRange day = CellOf(Tier::kDay, rollups.front().range.from);
    RETURN_IF_ERROR(RollUpInto(rollups, rollups, {.input = Kind::kRollup, .range = day}));
    if (!heads_.ClosedHeads().empty()) break;  // Those come first.
  }
  RETURN_IF_ERROR(repaired ? SetAsideDamaged() : repaired);
  RETURN_IF_ERROR(expiry_.DeleteExpired());
  return saved;
}

Result<> Compactor::WithInputs(std::span<const Part> parts, const Step& step) {
  std::vector<Partition> inputs;
  for (const Part& part : parts) {
    Result<Partition> input = Partition::Open(part.path, Database::Mode::kRead);
    if (!input && !IsDamage(input.error())) return Fail(input.error());
    if (!input) manifest_.damage().Report(part.id, input.error());
    if (manifest_.damage().Has(part.id)) return {};
    inputs.push_back(*std::move(input));
  }
  const Result<> result = step(inputs);
  for (std::size_t at = 0; !result && at < inputs.size(); ++at) {
    if (!inputs[at].database().damaged()) continue;
    manifest_.damage().Report(parts[at].id, result.error());
    return {};
  }
  return result;
}

Result<> Compactor::SetAsideDamaged() {
  for (const auto state = manifest_.state(); Part part : state->parts) {
    if (part.state != State::kLive || !manifest_.damage().Has(part.id)) continue;
    const auto is_replaced = [&] { return manifest_.state()->Find(part.id) == nullptr; };
    if (part.kind == Kind::kRollup && !is_replaced()) {
      RETURN_IF_ERROR(RebuildRollups(CellOf(Tier::kDay, part.range.from)));
    }
    if (is_replaced()) continue;
    if (part.kind == Kind::kHead) {
      heads_.CloseHead(/*now=*/true);
      if (!Partition::Open(part.path, Database::Mode::kRead) && manifest_.RestoreFirstPage(part)) {
        manifest_.damage().Remove(part.id);
        LogWarning("repaired {}", part.path);
        continue;
      }
      part.range.to = CellOf(Tier::kMinute, clock_()).to;
    }
    part.state = State::kDamaged;
    RETURN_IF_ERROR(manifest_.Update([&](Manifest& manifest) { manifest.Put(part); }));
    LogWarning("set aside {0} as {0}{1}", part.path, kDamagedSuffix);
  }
  return {};
}

// Nothing tells which samples went into which rollup, so it takes all of the day's or none.
Result<> Compactor::RebuildRollups(TimeRange day) {
  std::vector<Part> rollups;
  std::vector<Part> samples;
  for (const auto state = manifest_.state(); const Part& part : state->parts) {
    if (part.kind == Kind::kHead || part.range.Intersect(day).empty()) continue;
    const bool samples_are_gone = part.kind == Kind::kRollup
                                      ? part.range.from < state->sample_horizon
                                      : part.state != State::kLive;
    if (samples_are_gone) return {};
    (part.kind == Kind::kRollup ? rollups : samples).push_back(part);
  }
  if (samples.empty()) return {};
  RETURN_IF_ERROR(RollUpInto(rollups, samples, {.input = Kind::kSamples, .range = day}));
  if (manifest_.state()->Find(rollups.front().id) == nullptr) {
    LogWarning("rebuilt the rollups from {} to {} from their single samples",
               FormatRfc3339(day.from), FormatRfc3339(day.to));
  }
  return {};
}

Result<> Compactor::WriteParts(std::span<Partition> inputs, CompactionJob job, bool with_samples,
                               std::vector<Part>& outputs) {
  const std::size_t first = outputs.size();
  ASSIGN_OR_RETURN(outputs.emplace_back(), manifest_.AddTempFile(Kind::kRollup));
  job.rollup_path = ManifestWriter::TempPath(outputs.back());
  if (with_samples) {
    ASSIGN_OR_RETURN(outputs.emplace_back(), manifest_.AddTempFile(Kind::kSamples));
    job.samples_path = ManifestWriter::TempPath(outputs.back());
  }
  job.cancel = cancel_;
  RETURN_IF_ERROR(RunCompaction(inputs, job));
  for (Part& part : std::span(outputs).subspan(first)) {
    ASSIGN_OR_RETURN(Partition written,
                     Partition::Open(ManifestWriter::TempPath(part), Database::Mode::kRead));
    ASSIGN_OR_RETURN(part, DescribePart(part, written));
  }
  return {};
}

Result<> Compactor::Replace(std::span<const Part> old_parts, std::span<const Part> outputs,
                            std::span<const ProfileType> types) {
  // Their ids are noted first, so that files left by a crash are not taken for newer data.
  RETURN_IF_ERROR(manifest_.Update([&](Manifest& manifest) {
    for (const Part& part : outputs) manifest.last_id = std::max(manifest.last_id, part.id);
  }));
  for (const Part& part : outputs) {
    RETURN_IF_ERROR(InstallDatabase(ManifestWriter::TempPath(part), part.path));
  }
  RETURN_IF_ERROR(manifest_.Update([&](Manifest& manifest) {
    for (const ProfileType& type : types) std::ignore = MergeType(manifest.types, type);
    for (const Part& part : old_parts) manifest.Remove(part);
    for (const Part& part : outputs) manifest.Put(part);
  }));
  manifest_.RemoveObsoleteFiles();
  return {};
}

Result<> Compactor::RollUpInto(std::span<const Part> old_parts, std::span<const Part> inputs,
                               const CompactionJob& job) {
  return WithInputs(inputs, [&](std::span<Partition> opened) -> Result<> {
    std::vector<Part> outputs;
    RETURN_IF_ERROR(WriteParts(opened, job, /*with_samples=*/false, outputs));
    return Replace(old_parts, outputs);
  });
}

Result<> Compactor::CompactHead(const Part& head, Partition& input) {
  std::vector<ProfileType> types;
  RETURN_IF_ERROR(input.CollectTypes(types));
  const Time horizon = expiry_.Horizon();
  ASSIGN_OR_RETURN(const auto observed, input.ReadObserved({.from = horizon}));
  std::set<Time> days;
  for (const auto& [type, range] : observed) {
    for (Time day = FloorTime(range.from, 24h); day < range.to; day += 24h) days.insert(day);
  }
  const Time sample_horizon = manifest_.state()->sample_horizon;
  std::vector<Part> outputs;
  std::set<std::string> file_ids;
  TimeRange without_samples = TimeRange::None();
  for (const Time day : days) {
    const CompactionJob job{.range = CellOf(Tier::kDay, day), .file_ids = &file_ids};
    ASSIGN_OR_RETURN(const TimeRange held, input.ObservedRange("", job.range));
    const bool with_samples = WholeMinutes(held).to + kMaxGaugeSpan > sample_horizon;
    if (!with_samples) without_samples = without_samples.Hull(WholeMinutes(held));
    RETURN_IF_ERROR(WriteParts({&input, 1}, job, with_samples, outputs));
  }
  ASSIGN_OR_RETURN(const TimeRange all, input.ObservedRange("", {}));
  ASSIGN_OR_RETURN(const TimeRange expired,
                   input.ObservedRange("", {.to = days.empty() ? horizon : *days.begin()}));
  RETURN_IF_ERROR(expiry_.KeepNames(file_ids, all.to));
  RETURN_IF_ERROR(Replace({&head, 1}, outputs, types));
  expiry_.LogDeleted(Kind::kRollup, WholeMinutes(expired));
  expiry_.LogDeleted(Kind::kSamples, without_samples);
  // A head that waits may have samples of any binary.
  return heads_.ClosedHeads().empty() ? expiry_.DeleteUnusedNames() : Result<>();
}

std::vector<Part> Compactor::ChooseMerge() const {
  std::map<std::pair<Time, Time>, std::vector<Part>> groups;
  for (const auto state = manifest_.state(); const Part& part : state->parts) {
    if (!part.IsLive(Kind::kRollup) || manifest_.damage().Has(part.id)) continue;
    const Time start = part.range.from;
    groups[{FloorTime(start, 24h), FloorTime(start, expiry_.max_merge_span())}].push_back(part);
  }
  const std::uint64_t max_bytes = expiry_.MaxMergeBytes();
  for (auto& [start, rollups] : groups) {
    if (rollups.size() < 2) continue;
    auto chosen = WorthMerging(std::move(rollups), max_bytes, start.first + 24h <= clock_());
    if (!chosen.empty()) return chosen;
  }
  return {};
}

}  // namespace pilotlight::store
