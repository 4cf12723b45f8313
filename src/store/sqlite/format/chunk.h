#pragma once

// A chunk: some thousand rows of one series, as compressed columns. docs/storage.md has the layout.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "profile/value.h"

namespace pilotlight::store {

// No chunk has more rows.
inline constexpr std::size_t kMaxChunkRows = 1 << 16;

// What a row holds besides its time, labels and stack. Few are distinct, so a chunk lists them
// once.
struct Amount {
  Value value;
  Duration span{};
  // In a gauge's rollup: the count of the samples that began before the cell and reach into it.
  std::uint64_t carried = 0;

  bool operator==(const Amount&) const = default;
};

struct EncodedChunk {
  std::string labels;
  std::string rows;
};

// A decoded chunk. Reuse one, to spare its allocations.
struct Chunk {
  // Rows that share their time and labels.
  struct Run {
    Time time;
    std::uint32_t labels = 0;  // Position in `label_sets`.
    std::uint32_t start = 0, end = 0;
  };

  std::vector<std::string> label_sets;  // Packed; they add to those of the series.
  std::vector<Amount> amounts;
  std::vector<Run> runs;  // In time order.
  // By row.
  std::vector<std::uint32_t> stacks;
  std::vector<std::uint32_t> amount_ids;
  std::uint32_t largest_stack = 0;

  // Both are false for damaged bytes. The labels come first.
  bool DecodeLabels(std::string_view bytes);
  bool DecodeRows(std::string_view bytes);
};

class ChunkBuilder {
 public:
  ChunkBuilder();
  ~ChunkBuilder();

  // In any order. `time` is a whole millisecond.
  void Add(Time time, std::string_view labels, std::uint32_t stack, const Amount& amount);
  std::size_t size() const;

  // Leaves the builder empty. Variances are kept to eight significant digits.
  EncodedChunk Take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::store
