#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "profile/batch.h"
#include "profile/dictionary_codec.h"
#include "store/sqlite/format/chunk.h"
#include "store/sqlite/format/database.h"
#include "store/tier_plan.h"

namespace pilotlight::store {

inline constexpr std::int64_t kFormatVersion = 2;
// SQLite's application id, "PLT" and a letter: a partition or recording, and a store's manifest.
inline constexpr std::int64_t kPartitionMagic = 0x504c5470;
inline constexpr std::int64_t kManifestMagic = 0x504c546d;

// What a chunk's rows are. The numbers are stored.
enum class Layer : std::uint8_t {
  kStacks = 0,
  kTotals = 1,    // In a rollup: the same, summed over stacks.
  kCoverage = 2,  // In a rollup: when there were samples, as times and spans alone.
  // Single samples that are too long to roll up. Each is whole in the rollup of every day that it
  // reaches, where it counts for that day, and in the file of samples beside it.
  kLongSamples = 3,
};

// The rows of one type and service that share some labels.
struct Series {
  std::int64_t dictionary = 0;
  std::string service;
  ProfileType type;
  std::string labels;  // Packed.

  bool is_gauge() const { return type.aggregation == Aggregation::kGauge; }
};

// Whether coverage is kept for a series. Captured sums have none: waits would make it large, and
// their capture's measures say more.
bool HasCoverage(const ProfileType& type, std::string_view packed_labels);

// Half-open. The default holds all ids.
struct IdRange {
  std::int64_t first = 0, end = INT64_MAX;

  bool empty() const { return end <= first; }
};
inline constexpr std::array<IdRange, 1> kAllIds{};

struct ChunkRef {
  std::int64_t id = 0;
  std::int64_t series = 0;
  Tier tier = Tier::kSamples;
  Layer layer = Layer::kStacks;
  TimeRange range;  // Holds every moment that its rows are added to.
};

struct Observed {
  ProfileType type;
  TimeRange range;
};

// The tables of one file: a recording, or a part of a store. Nothing that a reader depends on is
// ever changed, only added to, so it needs no long transaction. For one thread at a time.
class Partition {
 public:
  // Lays out the tables in an empty file.
  static Result<Partition> Create(const std::string& path, Database::Mode mode,
                                  std::int64_t magic = kPartitionMagic);
  // A newer format is kFailed, since nothing is wrong with the file.
  static Result<Partition> Open(const std::string& path, Database::Mode mode,
                                std::int64_t magic = kPartitionMagic);

  Database& database() { return database_; }
  // Format 1 counted a sum whole at its start, in its rollups and in its chunks' ranges.
  bool spreads_sums() const { return format_ > 1; }

  // By id. A name comes once for each of its scales.
  Result<std::map<std::int64_t, ProfileType>> ReadTypes();
  // Merges them into `known`.
  Result<> CollectTypes(std::vector<ProfileType>& known);
  Result<std::vector<Observed>> ReadObserved(TimeRange range);
  // From the first to the last moment of `range` at which `type`, or if empty any, was observed.
  Result<TimeRange> ObservedRange(std::string_view type, TimeRange range);
  Result<std::map<std::int64_t, Series>> ReadSeries(std::span<const IdRange> ids = kAllIds);
  Result<> ListChunks(Tier tier, Layer layer, TimeRange range, IdRange series,
                      const std::function<void(const ChunkRef&)>& visit);
  // Decodes the labels of each chunk, and if asked its rows. `visit` runs with no lock held.
  Result<> ReadChunks(std::span<const ChunkRef> refs, bool with_rows,
                      const std::function<Result<>(const ChunkRef&, Chunk&)>& visit);
  Result<DecodedDictionary> ReadDictionary(std::int64_t id);
  Result<> ReadNames(std::string_view file_id, std::int64_t last_id, NameTable& table);
  // What is added later gets higher ids.
  Result<std::int64_t> LastChunkId();
  Result<std::int64_t> LastNamesId();
  // The labels that this rollup's samples had, and it has not.
  Result<std::set<std::string>> ReadDroppedLabels();
  Result<bool> HasBatch(Hash128 id);

  // Gives the id that the type has, or gets.
  Result<std::int64_t> AddType(const ProfileType& type);
  Result<> AddObserved(std::int64_t type, TimeRange range);
  Result<std::int64_t> AddDictionary(std::string_view service);
  // Takes what EncodeSegment gave.
  Result<> AddSegment(std::int64_t id, std::string_view segment);
  Result<std::int64_t> AddSeries(std::int64_t dictionary, std::int64_t type,
                                 std::string_view labels);
  Result<std::int64_t> AddChunk(const ChunkRef& ref, const EncodedChunk& chunk);
  Result<> AddNames(const Names& names, Time now);
  Result<> AddDroppedLabel(std::string_view name);
  Result<> AddBatch(Hash128 id, Time time);
  Result<> CopyNames(Partition& from);
  // The ids of the batches that ended in `range`.
  Result<> CopyBatches(Partition& from, TimeRange range);
  // Without it, each query reads every chunk's row. With it, each commit writes one more page.
  Result<> IndexChunks();

 private:
  Partition(Database database, std::int64_t format)
      : database_(std::move(database)), format_(format) {}
  Result<Names> DecodeNamesRow(std::string_view data);

  Database database_;
  std::int64_t format_;
};

// The entries that were added after `since`, compressed. Empty if there are none.
std::string EncodeSegment(const Dictionary& dictionary, DictionaryMark since, bool thorough);

}  // namespace pilotlight::store
