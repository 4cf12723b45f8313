#include "store/sqlite/write/expiry.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

using Kind = Part::Kind;
using State = Part::State;

constexpr std::uint64_t kGiB = 1 << 30;
// `names.added` may lag this far behind the binary's last sample, which spares most updates.
constexpr Duration kNamesSlack = 24h;

// What is left to the host's other programs.
std::uint64_t ReserveOf(DiskSpace disk) { return std::min(disk.total / 10, kGiB); }

std::string FormatSize(std::uint64_t bytes) { return FormatBytes(static_cast<double>(bytes)); }

std::string_view ContentsOf(Kind kind) {
  return kind == Kind::kSamples ? "single samples" : "history";
}

// The last time that a store without a saved clock is known to have seen.
std::optional<Time> LastSeen(const Manifest& state, TimeRange data) {
  if (data.empty()) return std::nullopt;
  return std::max(data.to, state.horizon + state.retention.value_or(0ns));
}

// Of the parts for which `may_drop` holds.
template <class Predicate>
std::optional<Part> Oldest(std::vector<Part> parts, Predicate may_drop) {
  std::erase_if(parts, std::not_fn(may_drop));
  if (parts.empty()) return std::nullopt;
  return std::ranges::min(parts, {}, [](const Part& part) {
    // Samples may reach past their day, and must still go before its rollup.
    const Time end = std::min(part.range.to, CellOf(Tier::kDay, part.range.from).to);
    return std::tuple(end, part.kind, part.id);
  });
}

}  // namespace

Expiry::Expiry(ManifestWriter& manifest, const StoreOptions& options, TimeRange data)
    : manifest_(manifest), options_(options), clock_(options.clock, options.uptime) {
  const auto state = manifest.state();
  clock_.Restore(state->clock, LastSeen(*state, data));
  retention_ = ChooseRetention("--retention", options.retention, state->retention,
                               kDefaultRetention, !data.empty());
  raw_retention_ = ChooseRetention("--raw-retention", options.raw_retention, state->raw_retention,
                                   kDefaultRawRetention, !data.empty());
  max_disk_ = options.max_disk.value_or(state->max_disk);
  if (state->max_disk != 0 && max_disk_ != state->max_disk) {
    LogInfo("--max-disk changes from {} to {}", FormatSize(state->max_disk),
            max_disk_ == 0 ? "no limit" : FormatSize(max_disk_));
  }
  // A head is compacted within the reserve.
  const DiskSpace disk = DiskSpaceAt(manifest.directory());
  max_head_bytes_ = std::clamp(std::min(max_disk_ == 0 ? kGiB : max_disk_ / 16,
                                        disk.total == 0 ? kGiB : ReserveOf(disk) / 4),
                               std::uint64_t{128} << 10, std::uint64_t{128} << 20);
}

Expiry::~Expiry() {
  saved_at_.reset();
  std::ignore = SaveSettings();
}

Duration Expiry::head_period() const {
  // Each head repeats its dictionaries, so it stays open for an hour unless samples expire sooner.
  return std::clamp<Duration>(std::min(raw_retention_, retention_) / 4, 5s, 1h);
}

std::uint64_t Expiry::MaxMergeBytes() const {
  const DiskSpace disk = DiskSpaceAt(manifest_.directory());
  const std::uint64_t spare = disk.available - std::min(disk.available, ReserveOf(disk));
  return std::min({kGiB, spare, max_disk_ == 0 ? kGiB : max_disk_ / 8});
}

Result<> Expiry::CheckAge(const Batch& batch, TimeRange extent) {
  return store::CheckAge(batch, extent, clock_, retention_);
}

Result<> Expiry::CheckReserve() const {
  const DiskSpace disk = DiskSpaceAt(manifest_.directory());
  if (disk.available > ReserveOf(disk)) return {};
  return Fail(Error{ErrorCode::kUnavailable,
                    fmt::format("cannot write {}: No space left on device, but for the {} that the "
                                "store leaves free; free some disk space, or set --max-disk",
                                manifest_.directory(), FormatSize(ReserveOf(disk))),
                    ENOSPC});
}

Result<> Expiry::SaveSettings() {
  const Duration uptime = options_.uptime();
  if (saved_at_ && uptime - *saved_at_ < 10min) return {};
  if (manifest_.state()->clock.empty()) {
    // The release before the clock did not note when a binary was last seen.
    RETURN_IF_ERROR(manifest_.UpdateNames([&](Partition& file) {
      return file.database().Run("UPDATE names SET added = max(added, ?)", {clock_.Now()});
    }));
  }
  RETURN_IF_ERROR(manifest_.Update([&](Manifest& manifest) {
    if (retention_ != kForever) manifest.retention = retention_;
    if (raw_retention_ != kForever) manifest.raw_retention = raw_retention_;
    manifest.max_disk = max_disk_;
    manifest.clock = clock_.Save();
  }));
  saved_at_ = uptime;
  return {};
}

Result<> Expiry::DeleteExpired() {
  const std::shared_ptr<const Manifest> state = manifest_.state();
  const Time horizon = Horizon();
  const Time sample_horizon = std::max(horizon, SampleHorizon());
  bool matters = horizon < state->horizon || sample_horizon < state->sample_horizon;
  std::vector<Part> expired;
  for (const Part& part : state->parts) {
    if (part.IsLive(Kind::kHead)) continue;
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
  RETURN_IF_ERROR(manifest_.Update([&](Manifest& manifest) {
    for (const Part& part : expired) manifest.Remove(part);
    // A longer retention or a corrected clock takes the horizon back. Samples that were behind it
    // stay gone, and readers must be told where rollups are all that is left.
    for (const Part& part : state->parts) {
      const TimeRange gone = part.range.Intersect({sample_horizon, state->sample_horizon});
      if (part.kind != Kind::kRollup || gone.empty()) continue;
      Part entry = manifest_.NextPart(Kind::kSamples);
      entry.state = State::kDropped;
      entry.range = gone;
      manifest.Put(entry);
    }
    manifest.horizon = horizon;
    manifest.sample_horizon = sample_horizon;
  }));
  for (const Kind kind : {Kind::kRollup, Kind::kSamples}) {
    TimeRange range = TimeRange::None();
    for (const Part& part : expired) {
      if (part.IsLive(kind)) range = range.Hull(part.range);
    }
    LogDeleted(kind, range);
  }
  manifest_.RemoveObsoleteFiles();
  return {};
}

void Expiry::LogDeleted(Kind kind, TimeRange range) const {
  // An import of old profiles has nothing to say of their single samples.
  if (range.empty() || (kind == Kind::kSamples && !options_.background)) return;
  const bool raw = kind == Kind::kSamples && raw_retention_ <= retention_;
  LogExpired(ContentsOf(kind), range, raw ? "--raw-retention" : "--retention",
             raw ? raw_retention_ : retention_);
}

Result<> Expiry::DeleteForSpace() {
  // Leaves room for the open head to grow and be rolled up, or for a merge. What readers have
  // pinned may take a part of that.
  const std::uint64_t room = std::min(max_disk_ / 4, 2 * kGiB);
  while (max_disk_ != 0 && manifest_.DiskBytes() > max_disk_ - room) {
    const bool even_pinned = manifest_.DiskBytes() > max_disk_ - room / 2;
    const std::uint64_t pinned = manifest_.RemoveObsoleteFiles(even_pinned);
    if (manifest_.DiskBytes() <= max_disk_ - room + pinned) break;
    const auto oldest = Oldest(manifest_.state()->parts, [](const Part& part) {
      return part.state != State::kDropped && !part.IsLive(Kind::kHead);
    });
    if (!oldest) break;
    RETURN_IF_ERROR(Drop(*oldest, fmt::format("keep to --max-disk {}", FormatSize(max_disk_))));
  }
  while (!CheckReserve()) {
    manifest_.RemoveObsoleteFiles(/*even_pinned=*/true);
    const auto oldest = Oldest(manifest_.state()->parts, [](const Part& part) {
      return part.kind == Kind::kSamples && part.state != State::kDropped;
    });
    if (!oldest || CheckReserve()) break;
    RETURN_IF_ERROR(Drop(*oldest, "leave room on the disk; their rollups stay"));
  }
  return {};
}

Result<> Expiry::Drop(Part part, std::string_view reason) {
  part.state = State::kDropped;
  const auto drop = [&](Manifest& manifest) {
    part.kind == Kind::kSamples ? manifest.Put(part) : manifest.Remove(part);
  };
  if (const Result<> dropped = manifest_.Update(drop); !dropped) {
    if (dropped.error().system_error != ENOSPC) return dropped;
    RemoveDatabase(part.path);  // There is no room even for the manifest's journal.
    RETURN_IF_ERROR(manifest_.Update(drop));
  }
  manifest_.RemoveObsoleteFiles();
  ++dropped_for_space_;
  LogWarning("deleted {} from {} to {} early, to {}", ContentsOf(part.kind),
             FormatRfc3339(part.range.from), FormatRfc3339(part.range.to), reason);
  return {};
}

Result<> Expiry::KeepNames(const std::set<std::string>& file_ids, Time until) {
  if (file_ids.empty()) return {};
  return manifest_.UpdateNames([&](Partition& file) -> Result<> {
    for (const std::string& file_id : file_ids) {
      RETURN_IF_ERROR(
          file.database().Run("UPDATE names SET added = ? WHERE file_id = ? AND added < ?",
                              {until, file_id, until - kNamesSlack}));
    }
    return {};
  });
}

Result<> Expiry::DeleteUnusedNames() {
  const Time limit = Horizon() - kNamesSlack;
  return manifest_.UpdateNames([&](Partition& file) {
    return file.database().Run("DELETE FROM names WHERE added < ?", {limit});
  });
}

}  // namespace pilotlight::store
