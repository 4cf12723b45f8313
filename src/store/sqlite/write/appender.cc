#include "store/sqlite/write/appender.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/translator.h"
#include "store/packed_labels.h"
#include "store/sqlite/format/chunk_writer.h"

namespace pilotlight::store {
namespace {

constexpr std::size_t kServiceMemory = std::size_t{12} << 20;
constexpr std::size_t kTotalMemory = std::size_t{160} << 20;

// These tell the samples of one process apart, even if some batch happens to have only one value.
bool BelongsToRow(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"wait", "state", "op", "lock", "event", "type", "bytes", "span_name"});
  return IsShortLived(name) || std::ranges::find(kNames, name) != kNames.end();
}

// Divides the labels of some samples: what all of them share names their series, and the rest
// stays with each row. So no label that varies within a batch adds to the index of series.
struct DividedLabels {
  DividedLabels(const Dictionary& dictionary, std::span<const Sample* const> samples) {
    for (LabelSetId last = samples.front()->labels; const Sample* sample : samples) {
      if (of_row.empty() || sample->labels != last) of_row[last = sample->labels];
    }
    std::vector<Label> shared;
    for (const Label label : dictionary[of_row.begin()->first]) {
      const auto has_it = [&](const auto& row) {
        return std::ranges::count(dictionary[row.first], label) != 0;
      };
      if (!BelongsToRow(dictionary[label.name]) && std::ranges::all_of(of_row, has_it)) {
        shared.push_back(label);
        PackLabel({dictionary[label.name], dictionary[label.value]}, of_series);
      }
    }
    for (auto& [set, packed] : of_row) {
      for (const Label label : dictionary[set]) {
        if (std::ranges::count(shared, label) != 0) continue;
        PackLabel({dictionary[label.name], dictionary[label.value]}, packed);
      }
    }
  }

  ByteWriter of_series;
  std::map<LabelSetId, ByteWriter> of_row;
};

}  // namespace

Result<> Appender::Commit(const std::function<Result<>()>& body) {
  Result<> committed = partition_.database().Transaction(body);
  if (!committed) {
    // They hold entries that the file does not.
    services_.clear();
    memory_bytes_ = 0;
  }
  return committed;
}

Result<> Appender::Append(const Batch& batch, TimeRange extent) {
  std::vector<std::int64_t> type_ids;
  for (const ProfileType& type : batch.types) {
    ASSIGN_OR_RETURN(type_ids.emplace_back(), partition_.AddType(type));
    if (!extent.empty()) RETURN_IF_ERROR(partition_.AddObserved(type_ids.back(), extent));
  }
  if (batch.id != Hash128{}) RETURN_IF_ERROR(partition_.AddBatch(batch.id, FilingTime(extent)));

  using ByType = std::map<std::uint32_t, Samples>;
  std::map<std::string_view, ByType> by_service;
  std::vector<ByType*> by_labels(batch.dictionary.label_set_count());
  for (const Sample& sample : batch.samples) {
    ByType*& service = by_labels[Index(sample.labels)];
    if (service == nullptr) {
      service = &by_service[batch.dictionary.LabelValue(sample.labels, labels::kService)];
    }
    (*service)[sample.type].push_back(&sample);
  }
  for (const auto& [name, by_type] : by_service) {
    RETURN_IF_ERROR(AppendService(batch, name, by_type, type_ids));
    EvictDictionaries();
  }
  return {};
}

Result<> Appender::AppendService(const Batch& batch, std::string_view name,
                                 const std::map<std::uint32_t, Samples>& by_type,
                                 std::span<const std::int64_t> type_ids) {
  const auto [entry, is_new] = services_.try_emplace(std::string(name));
  Service& service = entry->second;
  if (is_new) {
    ASSIGN_OR_RETURN(service.dictionary_id, partition_.AddDictionary(name));
  } else {
    memory_bytes_ -= service.MemoryBytes();
  }
  const DictionaryMark written = DictionaryMark::EndOf(service.dictionary);
  Translator translate(batch.dictionary, service.dictionary);
  for (const auto& [type, samples] : by_type) {
    const DividedLabels labels(batch.dictionary, samples);
    ASSIGN_OR_RETURN(const std::int64_t series,
                     SeriesId(service, type_ids[type], labels.of_series.bytes()));
    const Aggregation aggregation = batch.types[type].aggregation;
    ChunkWriter rows(partition_, series, Tier::kSamples, Layer::kStacks);
    for (const Sample* given : samples) {
      const Sample sample = AsStored(*given, aggregation);
      rows.Add(sample.time, labels.of_row.at(sample.labels).bytes(), Index(translate(sample.stack)),
               {sample.value, sample.span});
    }
    RETURN_IF_ERROR(rows.Finish());
  }
  RETURN_IF_ERROR(partition_.AddSegment(
      service.dictionary_id, EncodeSegment(service.dictionary, written, /*thorough=*/false)));
  service.last_use = ++uses_;
  if (service.MemoryBytes() > kServiceMemory) {
    services_.erase(entry);
  } else {
    memory_bytes_ += service.MemoryBytes();
  }
  return {};
}

Result<std::int64_t> Appender::SeriesId(Service& service, std::int64_t type,
                                        const std::string& labels) {
  constexpr std::size_t kEntryBytes = 96;
  std::int64_t& id = service.series[{type, labels}];
  if (id == 0) {
    ASSIGN_OR_RETURN(id, partition_.AddSeries(service.dictionary_id, type, labels));
    service.series_bytes += kEntryBytes + labels.size();
  }
  return id;
}

void Appender::EvictDictionaries() {
  // Agents send in turn, so the service that was used last will not be needed for longest: were
  // the least recent forgotten, every one would be. The least recent goes only once it is stale.
  while (memory_bytes_ > kTotalMemory) {
    const auto [oldest, newest] = std::ranges::minmax_element(
        services_, {}, [](const auto& entry) { return entry.second.last_use; });
    const bool stale = uses_ - oldest->second.last_use > 100 * services_.size();
    const auto forgotten = stale ? oldest : newest;
    memory_bytes_ -= forgotten->second.MemoryBytes();
    services_.erase(forgotten);
  }
}

}  // namespace pilotlight::store
