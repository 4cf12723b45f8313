#pragma once

// Frames and stacks are kept under the hash of their bytes, so that servers agree on their ids
// without talking to each other.

#include <functional>
#include <string>
#include <vector>

#include "base/hash.h"
#include "profile/dictionary.h"
#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// Hashes the stacks of one dictionary. `found` gets each stack and frame once, with its bytes.
class ContentHasher {
 public:
  using Found = std::function<void(Hash128, std::string_view)>;

  ContentHasher(const Dictionary& dictionary, Found found)
      : dictionary_(dictionary),
        found_(std::move(found)),
        frames_(dictionary.frame_count()),
        stacks_(dictionary.stack_count()) {}

  // Zero for the empty stack.
  Hash128 operator()(StackId id);

 private:
  Hash128 HashFrame(FrameId id);
  Hash128 Announce(const ByteWriter& bytes) const;

  const Dictionary& dictionary_;
  Found found_;
  std::vector<Hash128> frames_, stacks_;
};

// Fetches the stacks that were filed from `first_day` on, with their late names, and adds them to
// `dictionary`. Gives their ids, in the order of `hashes`.
Result<std::vector<StackId>> FetchStacks(const Schema& schema, std::span<const Hash128> hashes,
                                         std::uint32_t first_day, const std::stop_token& cancel,
                                         Dictionary& dictionary);

}  // namespace pilotlight::store::clickhouse
