#include "store/sqlite/format/manifest.h"

#include <algorithm>

#include "base/text.h"
#include "store/packed_labels.h"

namespace pilotlight::store {
namespace {

// By Part::Kind.
constexpr std::array<std::string_view, 3> kExtensions{"head", "samples", "rollup"};

Result<> ReadSettings(Database& database, Manifest& manifest) {
  return database.Each("SELECT name, value FROM settings", {}, [&](Database::Row row) {
    const std::string_view name = row.Bytes(0);
    if (name == "horizon") manifest.horizon = TimeFromNanos(row.Integer(1));
    if (name == "sample_horizon") manifest.sample_horizon = TimeFromNanos(row.Integer(1));
    if (name == "retention") manifest.retention = Duration(row.Integer(1));
    if (name == "raw_retention") manifest.raw_retention = Duration(row.Integer(1));
    if (name == "max_disk") manifest.max_disk = row.Integer(1);
    if (name == "last_id") manifest.last_id = row.Integer(1);
    if (name == "clock") manifest.clock = row.Bytes(1);
  });
}

Result<> WriteSettings(Database& database, const Manifest& manifest) {
  std::map<std::string_view, Database::Parameter> settings{
      {"horizon", manifest.horizon},
      {"sample_horizon", manifest.sample_horizon},
      {"max_disk", static_cast<std::int64_t>(manifest.max_disk)},
      {"last_id", manifest.last_id},
      {"clock", Database::Blob{manifest.clock}}};
  if (manifest.retention) settings["retention"] = manifest.retention->count();
  if (manifest.raw_retention) settings["raw_retention"] = manifest.raw_retention->count();
  for (const auto& [name, value] : settings) {
    RETURN_IF_ERROR(database.Run("INSERT OR REPLACE INTO settings VALUES (?, ?)", {name, value}));
  }
  return {};
}

}  // namespace

const Part* Manifest::Find(std::int64_t id) const {
  const auto found = std::ranges::find(parts, id, &Part::id);
  return found == parts.end() ? nullptr : &*found;
}

void Manifest::Put(const Part& part) {
  Remove(part);
  parts.insert(std::ranges::upper_bound(parts, part.id, {}, &Part::id), part);
}

void Manifest::Remove(const Part& part) {
  std::erase_if(parts, [id = part.id](const Part& listed) { return listed.id == id; });
}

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

Result<Manifest> ReadManifest(Partition& file, const std::string& directory) {
  Manifest manifest;
  Database& database = file.database();
  const auto add_part = [&](Database::Row row) -> Result<> {
    const std::uint64_t kind = row.Integer(1);
    const std::uint64_t state = row.Integer(2);
    if (row.Integer(0) < 1 || kind >= kExtensions.size() || state > Index(Part::State::kDropped)) {
      return database.Damaged("an entry is malformed");
    }
    Part part{row.Integer(0), Part::Kind(kind), Part::State(state),
              row.Range(3).Intersect(kStorableTime), UnpackNames(row.Bytes(5))};
    part.path = fmt::format("{}/{}", directory, PartName(part));
    manifest.last_id = std::max(manifest.last_id, part.id);
    manifest.parts.push_back(std::move(part));
    return {};
  };
  const auto read = [&]() -> Result<> {
    RETURN_IF_ERROR(ReadSettings(database, manifest));
    RETURN_IF_ERROR(file.CollectTypes(manifest.types));
    return database.TryEach(
        "SELECT id, kind, state, start, stop, dropped_labels FROM parts ORDER BY id", {}, add_part);
  };
  RETURN_IF_ERROR(database.Transaction(read));
  return manifest;
}

Result<> WriteManifest(Partition& file, const Manifest& manifest) {
  Database& database = file.database();
  return database.Transaction([&]() -> Result<> {
    for (const ProfileType& type : manifest.types) RETURN_IF_ERROR(file.AddType(type));
    RETURN_IF_ERROR(database.Run("DELETE FROM parts"));
    for (const Part& part : manifest.parts) {
      RETURN_IF_ERROR(
          database.Run("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)",
                       {part.id, Index(part.kind), Index(part.state), part.range.from,
                        part.range.to, Database::Blob{PackNames(part.dropped_labels)}}));
    }
    return WriteSettings(database, manifest);
  });
}

}  // namespace pilotlight::store
