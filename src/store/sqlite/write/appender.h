#pragma once

#include <map>
#include <string>

#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

// Adds batches to a partition. It keeps each service's dictionary in memory, so that a stack is
// written once. A dictionary that grows too large is forgotten and a new one begun.
class Appender {
 public:
  explicit Appender(Partition partition) : partition_(std::move(partition)) {}

  Partition& partition() { return partition_; }

  // Runs `body`, which calls Append, as one transaction.
  Result<> Commit(const std::function<Result<>()>& body);
  // `extent` is from CheckBatch.
  Result<> Append(const Batch& batch, TimeRange extent);

 private:
  struct Service {
    std::int64_t dictionary_id = 0;
    Dictionary dictionary;
    std::map<std::pair<std::int64_t, std::string>, std::int64_t> series;  // By type and labels.
    std::size_t series_bytes = 0;
    std::uint64_t last_use = 0;

    std::size_t MemoryBytes() const { return dictionary.MemoryBytes() + series_bytes; }
  };
  using Samples = std::vector<const Sample*>;

  Result<> AppendService(const Batch& batch, std::string_view name,
                         const std::map<std::uint32_t, Samples>& by_type,
                         std::span<const std::int64_t> type_ids);
  Result<std::int64_t> SeriesId(Service& service, std::int64_t type, const std::string& labels);
  void EvictDictionaries();

  Partition partition_;
  std::map<std::string, Service, std::less<>> services_;
  std::size_t memory_bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace pilotlight::store
