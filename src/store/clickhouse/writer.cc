#include "store/clickhouse/writer.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "profile/batch_codec.h"
#include "profile/labels.h"
#include "profile/memory_store.h"
#include "store/admission.h"
#include "store/clickhouse/content.h"
#include "store/group_commit.h"

namespace pilotlight::store::clickhouse {
namespace {

// ClickHouse takes few, large inserts best, but they should not outgrow our memory.
constexpr std::size_t kInsertBytes = 32 << 20;
constexpr std::size_t kMostKnownEntries = 2'000'000;

struct Request {
  const Batch& batch;
  TimeRange extent;
};

// The label columns of a row.
std::string LabelColumns(const Dictionary& dictionary, LabelSetId set) {
  ByteWriter out;
  for (const auto part : {&Label::name, &Label::value}) {
    out.Varint(dictionary[set].size());
    for (const Label label : dictionary[set]) out.String(dictionary[label.*part]);
  }
  return out.Take();
}

void WriteValue(const Value& value, ByteWriter& out) {
  for (const int shift : {0, 32, 64}) {
    out.Fixed(static_cast<std::uint64_t>(value.sum >> shift) & UINT32_MAX);
  }
  out.Fixed(static_cast<std::int64_t>(value.sum >> 96));
  out.Fixed(value.count);
  out.Fixed(value.variance);
}

// Appends the batch's rows of the table `samples`.
void WriteRows(const Request& request, ContentHasher& hasher, ByteWriter& out) {
  const Batch& batch = request.batch;
  const Hash128 id = IdOrRandom(batch);
  const std::uint32_t day = DayOf(FilingTime(request.extent));
  std::vector<std::string> label_columns(batch.dictionary.label_set_count());
  std::uint32_t position = 0;
  const auto write = [&](RowKind kind, const Sample& sample) {
    out.Fixed(day);
    out.Fixed(kind);
    out.String(batch.types[sample.type].name);
    out.String(batch.dictionary.LabelValue(sample.labels, labels::kService));
    out.Fixed(ToNanos(sample.time));
    out.Fixed(sample.span.count());
    out.Fixed(id);
    out.Fixed(position++);
    out.Fixed(static_cast<std::uint8_t>(batch.types[sample.type].scale));
    std::string& columns = label_columns[Index(sample.labels)];
    if (columns.empty()) columns = LabelColumns(batch.dictionary, sample.labels);
    out.Append(columns);
    out.Fixed(hasher(sample.stack));
    WriteValue(sample.value, out);
  };
  for (std::uint32_t type = 0; type < batch.types.size(); ++type) {
    write(kWatched, {request.extent.from, request.extent.length(), type});
  }
  for (const Sample& sample : batch.samples) {
    write(kSample, AsStored(sample, batch.types[sample.type].aggregation));
  }
}

}  // namespace

struct Writer::State {
  // Makes the batch's types known to all servers, unless one is in conflict.
  Result<> Declare(std::span<const ProfileType> wanted) {
    const std::scoped_lock lock(types_mutex);
    const auto merged = [&]() -> Result<std::vector<ProfileType>> {
      std::vector<ProfileType> all = types;
      for (const ProfileType& type : wanted) RETURN_IF_ERROR(MergeType(all, type));
      return all;
    };
    ASSIGN_OR_RETURN(std::vector<ProfileType> all, merged());
    if (all == types) return {};
    ASSIGN_OR_RETURN(types, schema.ReadTypes());
    ASSIGN_OR_RETURN(all, merged());
    ByteWriter rows;
    for (const ProfileType& type : all) {
      if (std::ranges::count(types, type) != 0) continue;
      rows.String(type.name);
      rows.String(type.unit);
      rows.Fixed(type.aggregation);
      rows.Fixed(static_cast<std::uint8_t>(type.scale));
      rows.Fixed(ToNanos(last_added = std::max(Now(), last_added + 1ns)));
    }
    RETURN_IF_ERROR(schema.connection().Insert(schema.Table("types"), rows.Take()));
    // Another server may have come first.
    ASSIGN_OR_RETURN(types, schema.ReadTypes());
    RETURN_IF_ERROR(merged());
    return {};
  }

  Result<> Commit(std::span<Request* const> requests) {
    if (known.size() > kMostKnownEntries) known.clear();
    ByteWriter entries;
    ByteWriter samples;
    for (const Request* request : requests) {
      const std::uint32_t day = DayOf(FilingTime(request->extent));
      ContentHasher hasher(request->batch.dictionary, [&](Hash128 hash, std::string_view bytes) {
        if (!known.insert({hash.low, hash.high + day}).second) return;
        entries.Fixed(day);
        entries.Fixed(hash);
        entries.String(bytes);
      });
      WriteRows(*request, hasher, samples);
      if (samples.bytes().size() < kInsertBytes && request != requests.back()) continue;
      const Connection& node = schema.connection();
      Result<> stored = node.Insert(schema.Table("dictionary"), std::exchange(entries, {}).Take());
      if (!stored) known.clear();
      RETURN_IF_ERROR(stored);
      RETURN_IF_ERROR(node.Insert(schema.Table("samples"), std::exchange(samples, {}).Take()));
    }
    return {};
  }

  const Schema& schema;
  std::mutex types_mutex;
  std::vector<ProfileType> types;  // As last read.
  Time last_added;
  GroupCommit<Request> commits;
  // The dictionary's entries that we know it has, with their day. Only a cache.
  boost::unordered_flat_set<Hash128> known;
};

Writer::Writer(const Schema& schema) : state_(std::make_unique<State>(schema)) {}
Writer::~Writer() = default;

Result<> Writer::Write(const Batch& batch) {
  const ClickHouseOptions& options = state_->schema.options();
  ASSIGN_OR_RETURN(const TimeRange extent, CheckBatch(batch));
  RETURN_IF_ERROR(CheckAge(batch, extent, options.clock(), options.retention));
  RETURN_IF_ERROR(state_->Declare(batch.types));
  if (extent.empty()) return {};
  Request request{batch, extent};
  return state_->commits.Submit(request, [&](auto requests) { return state_->Commit(requests); });
}

Result<> Writer::AddNames(const Names& names) {
  const Schema& schema = state_->schema;
  ByteWriter row;
  row.Fixed(DayOf(schema.options().clock()));
  row.String(names.file_id);
  row.Fixed(ToNanos(Now()));
  row.String(EncodeNames(names));
  return schema.connection().Insert(schema.Table("names"), row.Take());
}

}  // namespace pilotlight::store::clickhouse
