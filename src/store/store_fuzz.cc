#include "base/testing/fuzz.h"
#include "store/sqlite/format/chunk.h"
#include "store/sqlite/format/compression.h"

namespace pilotlight::fuzz {
namespace {

// The input is what a frame holds, since no damaged frame gets past its checksum.
void ReadChunk(std::string_view bytes) {
  const std::string frame = store::CompressText(bytes);
  store::Chunk chunk;
  chunk.DecodeLabels(frame);
  chunk.label_sets = {"", "other"};
  if (!chunk.DecodeRows(frame)) return;
  for (const store::Chunk::Run& run : chunk.runs) {
    Require(run.labels < chunk.label_sets.size() && run.start <= run.end &&
            run.end <= chunk.stacks.size());
  }
  for (const std::uint32_t stack : chunk.stacks) Require(stack <= chunk.largest_stack);
  for (const std::uint32_t amount : chunk.amount_ids) Require(amount < chunk.amounts.size());
}

std::string ChunkSeed() {
  store::ChunkBuilder builder;
  for (int row = 0; row < 20; ++row) {
    builder.Add(Time(row / 3 * 1ms), row % 2 == 0 ? "" : "other", row * row,
                {Value::Exact(row % 4), row % 3 * 1ms});
  }
  std::string plain;
  Require(store::Decompress(builder.Take().rows, 1 << 20, plain));
  return plain;
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"chunk", ReadChunk, {ChunkSeed()}},
  };
}

}  // namespace pilotlight::fuzz
