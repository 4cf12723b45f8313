#pragma once

#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

// Gathers the rows of one series, tier and layer, and writes them as chunks.
class ChunkWriter {
 public:
  // Its rows count only `within`.
  ChunkWriter(Partition& partition, std::int64_t series, Tier tier, Layer layer,
              TimeRange within = {})
      : partition_(partition), ref_{0, series, tier, layer, TimeRange::None()}, within_(within) {}

  void Add(Time time, std::string_view labels, std::uint32_t stack, const Amount& amount);
  // Says that the next rows are later than those so far, which makes this a good place to cut.
  void MayCut();
  // Writes the rest, and reports the first failure of all.
  Result<> Finish();
  const std::vector<ChunkRef>& written() const { return written_; }

 private:
  void Cut();

  Partition& partition_;
  ChunkRef ref_;
  TimeRange within_;
  ChunkBuilder builder_;
  std::vector<ChunkRef> written_;
  Result<> status_;
};

}  // namespace pilotlight::store
