#include "store/sqlite/format/chunk_writer.h"

namespace pilotlight::store {

void ChunkWriter::Add(Time time, std::string_view labels, std::uint32_t stack,
                      const Amount& amount) {
  const Duration length = std::max(StepOf(ref_.tier), amount.span);
  ref_.range = ref_.range.Hull(ref_.layer == Layer::kCoverage ? CellOf(ref_.tier, time)
                                                              : TimeRange{time, time + length});
  builder_.Add(time, labels, stack, amount);
  if (builder_.size() == kMaxChunkRows) Cut();
}

void ChunkWriter::MayCut() {
  // Larger chunks compress a little better, but are decoded whole for any part of their time.
  constexpr std::size_t kUsualRows = 4096;
  if (builder_.size() >= kUsualRows) Cut();
}

Result<> ChunkWriter::Finish() {
  if (builder_.size() > 0) Cut();
  return status_;
}

void ChunkWriter::Cut() {
  const EncodedChunk chunk = builder_.Take();
  ref_.range = ref_.range.Intersect(within_);
  const Result<std::int64_t> id = status_ ? partition_.AddChunk(ref_, chunk) : 0;
  if (!id) status_ = Fail(id.error());
  ref_.id = id.value_or(0);
  written_.push_back(ref_);
  ref_.range = TimeRange::None();
}

}  // namespace pilotlight::store
