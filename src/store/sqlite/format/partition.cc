#include "store/sqlite/format/partition.h"

#include "profile/batch_codec.h"
#include "profile/labels.h"
#include "profile/memory_store.h"
#include "store/packed_labels.h"
#include "store/sqlite/format/compression.h"

namespace pilotlight::store {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// Times are nanoseconds since 1970, and ranges half-open.
constexpr std::string_view kSchema = R"(
CREATE TABLE types (id INTEGER PRIMARY KEY, name TEXT, unit TEXT, aggregation INT, scale INT);
CREATE TABLE watched (id INTEGER PRIMARY KEY, type INT, start INT, stop INT);
CREATE TABLE dictionaries (id INTEGER PRIMARY KEY, service TEXT);
CREATE TABLE instalments (id INTEGER PRIMARY KEY, dictionary INT, data BLOB);
CREATE INDEX instalments_by_dictionary ON instalments (dictionary);
CREATE TABLE series (id INTEGER PRIMARY KEY, dictionary INT, type INT, labels BLOB);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, series INT, tier INT, layer INT, start INT, stop INT,
                     labels BLOB, data BLOB);
CREATE TABLE dropped_labels (name TEXT);
CREATE TABLE batches (id BLOB PRIMARY KEY, time INT) WITHOUT ROWID;
CREATE TABLE names (id INTEGER PRIMARY KEY, file_id TEXT, added INT, data BLOB);
)";

constexpr std::size_t kMaxBlobBytes = std::size_t{1} << 30;

Blob AsBlob(const Hash128& id) { return {{reinterpret_cast<const char*>(&id), sizeof id}}; }

}  // namespace

bool HasCoverage(const ProfileType& type, std::string_view packed_labels) {
  if (type.aggregation == Aggregation::kGauge || type.is_measure()) return true;
  const std::vector<LabelText> labels = UnpackLabels(packed_labels);
  const LabelText* source = FindLabel(labels, labels::kSource);
  return source == nullptr || source->value != "capture";
}

Result<Partition> Partition::Create(const std::string& path, Database::Mode mode,
                                    std::int64_t magic) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, mode));
  RETURN_IF_ERROR(database.Transaction([&] {
    return database.RunScript(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};{}",
                                          magic, kFormatVersion, kSchema));
  }));
  return Partition(std::move(database), kFormatVersion);
}

Result<Partition> Partition::Open(const std::string& path, Database::Mode mode,
                                  std::int64_t magic) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, mode));
  ASSIGN_OR_RETURN(const std::int64_t found, database.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const std::int64_t version, database.Integer("PRAGMA user_version"));
  if (found != magic || version < 1) return database.Damaged("its header is not Pilotlight's");
  if (version > kFormatVersion) {
    return Fail("{} has format {}, but this release reads up to format {}; upgrade Pilotlight",
                path, version, kFormatVersion);
  }
  return Partition(std::move(database), version);
}

Result<std::map<std::int64_t, ProfileType>> Partition::ReadTypes() {
  constexpr std::uint64_t kMaxScale = 38;
  std::map<std::int64_t, ProfileType> types;
  bool valid = true;
  RETURN_IF_ERROR(
      database_.Each("SELECT id, name, unit, aggregation, scale FROM types", {}, [&](Row row) {
        const std::uint64_t aggregation = row.Integer(3);
        const std::uint64_t scale = row.Integer(4);
        valid = valid && aggregation <= Index(Aggregation::kGauge) && scale <= kMaxScale;
        types[row.Integer(0)] = {std::string(row.Bytes(1)), std::string(row.Bytes(2)),
                                 Aggregation(aggregation), static_cast<int>(scale)};
      }));
  if (!valid) return database_.Damaged("a type is malformed");
  return types;
}

Result<> Partition::CollectTypes(std::vector<ProfileType>& known) {
  ASSIGN_OR_RETURN(const auto types, ReadTypes());
  for (const auto& [id, type] : types) {
    if (!MergeType(known, type)) return database_.Damaged("a type has two units");
  }
  return {};
}

Result<std::vector<Observed>> Partition::ReadObserved(TimeRange range) {
  ASSIGN_OR_RETURN(auto types, ReadTypes());
  std::vector<Observed> observed;
  range = range.Intersect(kStorableTime);
  RETURN_IF_ERROR(
      database_.Each("SELECT type, start, stop FROM watched WHERE stop > ? AND start < ?",
                     {range.from, range.to}, [&](Row row) {
                       observed.push_back({types[row.Integer(0)], row.Range(1).Intersect(range)});
                     }));
  return observed;
}

Result<TimeRange> Partition::ObservedRange(std::string_view type, TimeRange range) {
  TimeRange hull;
  RETURN_IF_ERROR(database_.Each(
      "SELECT min(start), max(stop) FROM watched WHERE stop > ?2 AND start < ?3"
      " AND type IN (SELECT id FROM types WHERE ?1 IN ('', name))",
      {type, range.from, range.to},
      [&](Row row) { hull = row.Range(0).Intersect(range).Intersect(kStorableTime); }));
  return hull.empty() ? TimeRange::None() : hull;
}

Result<std::map<std::int64_t, Series>> Partition::ReadSeries(std::span<const IdRange> ids) {
  std::map<std::int64_t, Series> series;
  const auto read = [&]() -> Result<> {
    ASSIGN_OR_RETURN(auto types, ReadTypes());
    for (const IdRange range : ids) {
      RETURN_IF_ERROR(database_.Each(
          "SELECT series.id, dictionary, service, type, labels FROM series"
          " JOIN dictionaries ON dictionaries.id = dictionary WHERE series.id >= ? AND series.id < "
          "?",
          {range.first, range.end}, [&](Row row) {
            series[row.Integer(0)] = {row.Integer(1), std::string(row.Bytes(2)),
                                      types[row.Integer(3)], std::string(row.Bytes(4))};
          }));
    }
    return {};
  };
  RETURN_IF_ERROR(database_.Transaction(read));
  return series;
}

Result<> Partition::ListChunks(Tier tier, Layer layer, TimeRange range, IdRange series,
                               const std::function<void(const ChunkRef&)>& visit) {
  return database_.Each(
      "SELECT id, series, start, stop FROM chunks"
      " WHERE tier = ? AND layer = ? AND stop > ? AND start < ? AND series >= ? AND series < ?",
      {Index(tier), Index(layer), range.from, range.to, series.first, series.end}, [&](Row row) {
        visit({row.Integer(0), row.Integer(1), tier, layer, row.Range(2).Intersect(kStorableTime)});
      });
}

Result<> Partition::ReadChunks(std::span<const ChunkRef> refs, bool with_rows,
                               const std::function<Result<>(const ChunkRef&, Chunk&)>& visit) {
  // Enough to spread the cost of locking, and too few to keep a writer waiting.
  constexpr std::size_t kChunksPerLock = 64;
  std::vector<EncodedChunk> encoded;
  Chunk chunk;
  for (; !refs.empty(); refs = refs.subspan(encoded.size())) {
    encoded.assign(std::min(refs.size(), kChunksPerLock), {});
    const auto fetch = [&]() -> Result<> {
      for (std::size_t at = 0; at < encoded.size(); ++at) {
        RETURN_IF_ERROR(database_.Each(with_rows ? "SELECT labels, data FROM chunks WHERE id = ?"
                                                 : "SELECT labels, '' FROM chunks WHERE id = ?",
                                       {refs[at].id}, [&](Row row) {
                                         encoded[at] = {std::string(row.Bytes(0)),
                                                        std::string(row.Bytes(1))};
                                       }));
      }
      return {};
    };
    RETURN_IF_ERROR(database_.Transaction(fetch));
    for (std::size_t at = 0; at < encoded.size(); ++at) {
      if (!chunk.DecodeLabels(encoded[at].labels) ||
          (with_rows && !chunk.DecodeRows(encoded[at].rows))) {
        return database_.Damaged(fmt::format("chunk {} fails its check", refs[at].id));
      }
      RETURN_IF_ERROR(visit(refs[at], chunk));
    }
  }
  return {};
}

Result<DecodedDictionary> Partition::ReadDictionary(std::int64_t id) {
  std::vector<std::string> segments;
  RETURN_IF_ERROR(database_.Each("SELECT data FROM instalments WHERE dictionary = ? ORDER BY id",
                                 {id}, [&](Row row) { segments.emplace_back(row.Bytes(0)); }));
  DecodedDictionary dictionary;
  std::string plain;
  for (const std::string& segment : segments) {
    const bool whole = Decompress(segment, kMaxBlobBytes, plain);
    if (ByteReader in(plain); !whole || !dictionary.Append(in, 4 * kMaxBlobBytes)) {
      return database_.Damaged(fmt::format("dictionary {} fails its check", id));
    }
  }
  return dictionary;
}

Result<Names> Partition::DecodeNamesRow(std::string_view data) {
  std::string plain;
  if (Decompress(data, kMaxBlobBytes, plain)) {
    if (Result<Names> names = DecodeNames(plain)) return names;
  }
  return database_.Damaged("a list of names fails its check");
}

Result<> Partition::ReadNames(std::string_view file_id, std::int64_t last_id, NameTable& table) {
  return database_.TryEach("SELECT data FROM names WHERE file_id = ? AND id <= ? ORDER BY id",
                           {file_id, last_id}, [&](Row row) -> Result<> {
                             ASSIGN_OR_RETURN(const Names names, DecodeNamesRow(row.Bytes(0)));
                             table.Add(names);
                             return {};
                           });
}

Result<std::int64_t> Partition::LastChunkId() {
  return database_.Integer("SELECT max(id) FROM chunks");
}

Result<std::int64_t> Partition::LastNamesId() {
  return database_.Integer("SELECT max(id) FROM names");
}

Result<std::set<std::string>> Partition::ReadDroppedLabels() {
  std::set<std::string> names;
  RETURN_IF_ERROR(database_.Each("SELECT name FROM dropped_labels", {},
                                 [&](Row row) { names.emplace(row.Bytes(0)); }));
  return names;
}

Result<bool> Partition::HasBatch(Hash128 id) {
  ASSIGN_OR_RETURN(const std::int64_t found,
                   database_.Integer("SELECT 1 FROM batches WHERE id = ?", {AsBlob(id)}));
  return found != 0;
}

Result<std::int64_t> Partition::AddType(const ProfileType& type) {
  ASSIGN_OR_RETURN(const std::int64_t id,
                   database_.Integer("SELECT id FROM types WHERE name = ? AND scale = ?",
                                     {type.name, type.scale}));
  if (id != 0) return id;
  return database_.Insert("INSERT INTO types VALUES (NULL, ?, ?, ?, ?)",
                          {type.name, type.unit, Index(type.aggregation), type.scale});
}

Result<> Partition::AddObserved(std::int64_t type, TimeRange range) {
  // Batches mostly follow each other, so a recent row can be stretched.
  ASSIGN_OR_RETURN(const std::int64_t id,
                   database_.Integer("SELECT id FROM watched WHERE type = ? AND stop >= ? AND"
                                     " start <= ? AND id > (SELECT max(id) - 64 FROM watched)",
                                     {type, range.from, range.to}));
  if (id == 0) {
    return database_.Run("INSERT INTO watched VALUES (NULL, ?, ?, ?)",
                         {type, range.from, range.to});
  }
  return database_.Run("UPDATE watched SET start = min(start, ?), stop = max(stop, ?) WHERE id = ?",
                       {range.from, range.to, id});
}

Result<std::int64_t> Partition::AddDictionary(std::string_view service) {
  return database_.Insert("INSERT INTO dictionaries VALUES (NULL, ?)", {service});
}

std::string EncodeSegment(const Dictionary& dictionary, DictionaryMark since, bool thorough) {
  if (since == DictionaryMark::EndOf(dictionary)) return {};
  ByteWriter out;
  EncodeDictionary(dictionary, since, out);
  return CompressText(out.bytes(), thorough);
}

Result<> Partition::AddSegment(std::int64_t id, std::string_view segment) {
  if (segment.empty()) return {};
  return database_.Run("INSERT INTO instalments VALUES (NULL, ?, ?)", {id, Blob{segment}});
}

Result<std::int64_t> Partition::AddSeries(std::int64_t dictionary, std::int64_t type,
                                          std::string_view labels) {
  return database_.Insert("INSERT INTO series VALUES (NULL, ?, ?, ?)",
                          {dictionary, type, Blob{labels}});
}

Result<std::int64_t> Partition::AddChunk(const ChunkRef& ref, const EncodedChunk& chunk) {
  return database_.Insert("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                          {ref.series, Index(ref.tier), Index(ref.layer), ref.range.from,
                           ref.range.to, Blob{chunk.labels}, Blob{chunk.rows}});
}

Result<> Partition::AddNames(const Names& names, Time now) {
  if (names.file_id.empty() || names.addresses.empty()) return {};
  return database_.Transaction([&]() -> Result<> {
    RETURN_IF_ERROR(database_.Run("CREATE INDEX IF NOT EXISTS names_by_file ON names (file_id)"));
    return database_.Run("INSERT INTO names VALUES (NULL, ?, ?, ?)",
                         {names.file_id, now, Blob{CompressText(EncodeNames(names))}});
  });
}

Result<> Partition::AddDroppedLabel(std::string_view name) {
  return database_.Run("INSERT INTO dropped_labels VALUES (?)", {name});
}

Result<> Partition::AddBatch(Hash128 id, Time time) {
  return database_.Run("INSERT INTO batches VALUES (?, ?)", {AsBlob(id), time});
}

Result<> Partition::CopyNames(Partition& from) {
  return from.database_.TryEach(
      "SELECT added, data FROM names ORDER BY id", {}, [&](Row row) -> Result<> {
        ASSIGN_OR_RETURN(const Names names, from.DecodeNamesRow(row.Bytes(1)));
        return AddNames(names, TimeFromNanos(row.Integer(0)));
      });
}

Result<> Partition::CopyBatches(Partition& from, TimeRange range) {
  return from.database_.TryEach("SELECT id, time FROM batches WHERE time >= ? AND time < ?",
                                {range.from, range.to}, [&](Row row) {
                                  return database_.Run(
                                      "INSERT OR IGNORE INTO batches VALUES (?, ?)",
                                      {Blob{row.Bytes(0)}, row.Integer(1)});
                                });
}

Result<> Partition::IndexChunks() {
  // By their ends, since most queries are for the latest.
  return database_.Run("CREATE INDEX chunks_by_time ON chunks (tier, layer, stop, start, series)");
}

}  // namespace pilotlight::store
