#pragma once

#include <memory>

#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

// Sums one series into minutes, hours and days, and writes their chunks. Rows add up, so when too
// many are waiting it writes them early: a cell may then come twice, and memory stays bounded.
class Rollup {
 public:
  // What lies outside `range`, which is made of whole minutes, is left out.
  Rollup(Partition& out, std::int64_t series, bool gauge, bool has_coverage, TimeRange range);
  ~Rollup();

  // The number under which the calls below take this packed label set.
  std::uint32_t LabelsId(std::string_view labels);

  void AddSample(Time time, std::uint32_t labels, std::uint32_t stack, const Amount& amount);
  // These two take the rows of another rollup's minutes.
  void AddMinute(Time minute, std::uint32_t labels, std::uint32_t stack, const Amount& amount);
  void AddCoverage(std::uint32_t labels, TimeRange held);

  // Says that nothing more will come from before `time`.
  void Advance(Time time);
  // Gives all chunks that it wrote.
  Result<std::vector<ChunkRef>> Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::store
