#include "store/sqlite/read/manifest.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

// By Part::Kind.
constexpr std::array<std::string_view, 3> kExtensions{"head", "samples", "rollup"};

// Adds the types and the time that the head holds to the snapshot.
Result<> LookIntoHead(const Part& head, Snapshot& snapshot) {
  ASSIGN_OR_RETURN(Partition partition, Partition::Open(head.path, Database::Mode::kRead));
  return partition.database().Transaction([&]() -> Result<> {
    ASSIGN_OR_RETURN(const TimeRange range, partition.WatchedHull("", {.from = snapshot.horizon}));
    snapshot.range = snapshot.range.Hull(range);
    return partition.CollectTypes(snapshot.types);
  });
}

}  // namespace

std::string PartName(const Part& part) {
  return fmt::format("{:08}.{}", part.id, kExtensions.at(Index(part.kind)));
}

std::optional<Part> ParsePartName(std::string_view name) {
  std::string_view extension = name;
  const auto id = ParseNumber<std::int64_t>(TakeUntil(extension, '.'));
  const auto* known = std::ranges::find(kExtensions, extension);
  if (!id || known == kExtensions.end()) return std::nullopt;
  Part part{.id = *id, .kind = Part::Kind(known - kExtensions.begin())};
  if (PartName(part) != name) return std::nullopt;
  return part;
}

Result<Partition> CreateManifest(const std::string& path) {
  ASSIGN_OR_RETURN(Partition manifest,
                   Partition::Create(path, Database::Mode::kScratch, kManifestMagic));
  RETURN_IF_ERROR(manifest.database().RunScript(R"(
CREATE TABLE parts (id INTEGER PRIMARY KEY, kind INT, state INT, start INT, stop INT,
                    dropped_labels BLOB);
CREATE TABLE settings (name TEXT PRIMARY KEY, value INT) WITHOUT ROWID;)"));
  return manifest;
}

Result<Snapshot> ReadManifest(Partition& manifest, const std::string& directory) {
  Snapshot snapshot;
  bool sound = true;
  const auto add_part = [&](Database::Row row) {
    const std::uint64_t kind = row.Integer(1);
    const std::uint64_t state = row.Integer(2);
    sound = sound && kind < kExtensions.size() && state <= Index(Part::State::kDropped);
    if (!sound) return;
    Part part{row.Integer(0), Part::Kind(kind), Part::State(state),
              row.Range(3).Intersect(kStorableTime)};
    for (ByteReader in(row.Bytes(5)); !in.rest().empty();) part.dropped_labels.emplace(in.String());
    part.path = fmt::format("{}/{}", directory, PartName(part));
    snapshot.parts.push_back(std::move(part));
  };
  const auto read = [&]() -> Result<> {
    for (const auto& [name, time] : {std::pair(setting::kHorizon, &snapshot.horizon),
                                     {setting::kSampleHorizon, &snapshot.sample_horizon}}) {
      ASSIGN_OR_RETURN(const std::int64_t nanos, GetSetting(manifest, name, ToNanos(*time)));
      *time = TimeFromNanos(nanos);
    }
    RETURN_IF_ERROR(manifest.CollectTypes(snapshot.types));
    return manifest.database().Each(
        "SELECT id, kind, state, start, stop, dropped_labels FROM parts"
        " ORDER BY kind != 0, iif(kind = 0, id, -id)",
        {}, add_part);
  };
  RETURN_IF_ERROR(manifest.database().Transaction(read));
  if (!sound) return manifest.database().Damaged("an entry is malformed");
  return snapshot;
}

Result<> PutPart(Partition& manifest, const Part& part) {
  ByteWriter dropped;
  for (const std::string& name : part.dropped_labels) dropped.String(name);
  return manifest.database().Run("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?)",
                                 {part.id, Index(part.kind), Index(part.state), part.range.from,
                                  part.range.to, Database::Blob{dropped.bytes()}});
}

Result<> RemovePart(Partition& manifest, const Part& part) {
  return manifest.database().Run("DELETE FROM parts WHERE id = ?", {part.id});
}

Result<std::int64_t> GetSetting(Partition& manifest, std::string_view name,
                                std::int64_t otherwise) {
  return manifest.database().Integer(
      "SELECT coalesce((SELECT value FROM settings WHERE name = ?), ?)", {name, otherwise});
}

Result<> PutSetting(Partition& manifest, std::string_view name, std::int64_t value) {
  ASSIGN_OR_RETURN(const std::int64_t known, GetSetting(manifest, name, ~value));
  if (known == value) return {};  // So that a store also opens on a full disk.
  return manifest.database().Run("INSERT OR REPLACE INTO settings VALUES (?, ?)", {name, value});
}

Result<Snapshot> StoreParts::ReadList() {
  auto manifest = Partition::Open(ManifestPath(directory_), Database::Mode::kRead, kManifestMagic);
  auto snapshot = manifest ? ReadManifest(*manifest, directory_) : Fail(manifest.error());
  if (!snapshot && snapshot.error().code == ErrorCode::kBadData) {
    return Fail(snapshot.error().Advise("`pilotlight serve` on this directory rebuilds it"));
  }
  if (snapshot) snapshot->names = *std::move(manifest);
  return snapshot;
}

Result<Snapshot> StoreParts::Look() {
  ASSIGN_OR_RETURN(Snapshot snapshot, ReadList());
  std::vector<const Part*> rollups;
  for (Part& part : snapshot.parts) {
    if (IsDamaged(part)) part.state = Part::State::kDamaged;
    if (part.state != Part::State::kWhole) continue;
    if (part.kind == Part::Kind::kRollup && part.range.to > snapshot.horizon) {
      rollups.push_back(&part);
    }
    if (part.kind != Part::Kind::kHead) continue;
    if (const Result<> seen = LookIntoHead(part, snapshot); !seen) {
      return Recover(part, seen.error()) ? Look() : Fail(seen.error());
    }
  }
  // The list has ranges to the minute. The rollups at either end know the rest.
  TimeRange minutes = TimeRange::None();
  for (const Part* part : rollups) minutes = minutes.Hull(part->range);
  minutes.from = std::max(minutes.from, snapshot.horizon);
  for (const Part* part : rollups) {
    if (part->range.from > minutes.from && part->range.to < minutes.to) {
      snapshot.range = snapshot.range.Hull(part->range);
      continue;
    }
    auto partition = Partition::Open(part->path, Database::Mode::kRead);
    const auto range = partition ? partition->WatchedHull("", minutes) : Fail(partition.error());
    if (!range) return Recover(*part, range.error()) ? Look() : Fail(range.error());
    snapshot.range = snapshot.range.Hull(*range);
  }
  return snapshot;
}

bool StoreParts::Recover(const Part& part, const Error& error) {
  if (error.code != ErrorCode::kNotFound && error.code != ErrorCode::kBadData) return false;
  const Result<Snapshot> now = ReadList();
  if (!now) return false;
  const auto listed = std::ranges::find(now->parts, part.id, &Part::id);
  if (listed == now->parts.end() || listed->state != Part::State::kWhole) return true;
  if (error.code == ErrorCode::kNotFound && Exists(part.path)) return false;
  const std::scoped_lock lock(mutex_);
  if (damaged_.insert(part.id).second) LogWarning("{}; going on without it", error.message);
  return true;
}

bool StoreParts::IsDamaged(const Part& part) {
  const std::scoped_lock lock(mutex_);
  return damaged_.contains(part.id);
}

}  // namespace pilotlight::store
