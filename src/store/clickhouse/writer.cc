#include "store/clickhouse/writer.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "profile/batch_codec.h"
#include "profile/labels.h"
#include "profile/memory_store.h"
#include "store/admission.h"
#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/epoch.h"
#include "store/clickhouse/tables.h"
#include "store/group_commit.h"

namespace pilotlight::store::clickhouse {
namespace {

// ClickHouse takes few, large inserts best, but they should not outgrow our memory.
constexpr std::size_t kInsertBytes = 32 << 20;

struct Request {
  const Batch& batch;
  TimeRange extent;
  std::uint32_t day = DayOf(FilingTime(extent));
  bool is_duplicate = false;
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
void WriteRows(const Request& request, Time arrival, std::uint32_t epoch, ContentHasher& hasher,
               ByteWriter& out) {
  const Batch& batch = request.batch;
  const Hash128 id = IdOrRandom(batch);
  std::vector<std::string> label_columns(batch.dictionary.label_set_count());
  const std::string epoch_key = EpochKey(epoch);
  std::uint32_t position = 0;
  const auto write = [&](RowKind kind, const Sample& sample) {
    out.Fixed(request.day);
    out.Fixed(kind);
    const std::string_view other_type = kind == kFiled ? epoch_key : std::string_view();
    out.String(kind <= kSample ? batch.types[sample.type].name : other_type);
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
    out.Fixed(epoch);
  };
  for (std::uint32_t type = 0; type < batch.types.size(); ++type) {
    write(kWatched, {request.extent.from, request.extent.length(), type});
  }
  for (const Sample& sample : batch.samples) {
    write(kSample, AsStored(sample, batch.types[sample.type].aggregation));
  }
  write(kReceipt, {});
  write(kArrival, {arrival});
  write(kFiled, {request.extent.from, request.extent.length()});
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

  // Equal rows would merge anyway. But a retry that takes its time from its arrival has others.
  Result<> MarkDuplicates(std::span<Request* const> requests) const {
    std::vector<std::uint64_t> ids;
    std::set<std::uint32_t> days;
    for (const Request* request : requests) {
      if (request->batch.id == Hash128{}) continue;
      ids.push_back(request->batch.id.low);
      days.insert({request->day - 1, request->day, request->day + 1});
    }
    if (ids.empty()) return {};
    boost::unordered_flat_set<Hash128> seen;
    RETURN_IF_ERROR(schema.connection().Select(
        fmt::format("SELECT batch_low, batch_high FROM {} WHERE {} AND time = 0"
                    " AND batch_low IN {} AND day IN {}",
                    schema.Table("samples"), RowsOfKind(kReceipt), NumberList(ids),
                    NumberList(days)),
        {}, [&](ByteReader& in) { seen.insert(in.Fixed<Hash128>()); }));
    for (Request* request : requests) {
      const Hash128 id = request->batch.id;
      request->is_duplicate = id != Hash128{} && !seen.insert(id).second;
    }
    return {};
  }

  Result<> Commit(std::span<Request* const> requests) {
    RETURN_IF_ERROR(MarkDuplicates(requests));
    std::set<std::uint32_t> days;
    for (const Request* request : requests) days.insert(request->day);
    RETURN_IF_ERROR(dictionary.Begin(days));
    ASSIGN_OR_RETURN(const Epoch epoch, CurrentEpoch(schema));
    const std::string table = fmt::format("{} ({})", schema.Table("samples"), kSampleColumns);
    ByteWriter samples;
    Time arrival;  // The same for all of one insert.
    for (const Request* request : requests) {
      if (samples.bytes().empty()) arrival = Now();
      ContentHasher hasher(request->batch.dictionary, [&](Hash128 hash, std::string_view bytes) {
        dictionary.Add(request->day, hash, bytes);
      });
      if (request->is_duplicate) {
        // Sending it again restores its stacks, if they were lost.
        for (const Sample& sample : request->batch.samples) hasher(sample.stack);
      } else {
        WriteRows(*request, arrival, epoch.number, hasher, samples);
      }
      if (samples.bytes().size() < kInsertBytes && request != requests.back()) continue;
      RETURN_IF_ERROR(dictionary.Flush());
      RETURN_IF_ERROR(schema.connection().Insert(table, std::exchange(samples, {}).Take()));
    }
    return {};
  }

  const Schema& schema;
  RetentionPolicy& retention;
  std::mutex types_mutex;
  std::vector<ProfileType> types;  // As last read.
  Time last_added;
  GroupCommit<Request> commits;
  DictionaryWriter dictionary{schema};
};

Writer::Writer(const Schema& schema, RetentionPolicy& retention)
    : state_(std::make_unique<State>(schema, retention)) {}
Writer::~Writer() = default;

Result<bool> Writer::Write(const Batch& batch) {
  ASSIGN_OR_RETURN(const TimeRange extent, CheckBatch(batch));
  RETURN_IF_ERROR(state_->retention.CheckAge(batch, extent));
  RETURN_IF_ERROR(state_->Declare(batch.types));
  if (extent.empty() || batch.types.empty()) return true;
  Request request{batch, extent};
  RETURN_IF_ERROR(
      state_->commits.Submit(request, [&](auto requests) { return state_->Commit(requests); }));
  return !request.is_duplicate;
}

Result<> Writer::RefreshTypes(const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(auto types, state_->schema.ReadTypes(cancel));
  const std::scoped_lock lock(state_->types_mutex);
  state_->types = std::move(types);
  return {};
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
