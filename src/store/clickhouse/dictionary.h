#pragma once

// The table `dictionary`. Frames and stacks are kept under the hash of their bytes, so that servers
// agree on their ids without talking to each other.

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <chrono>
#include <functional>
#include <map>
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
  Hash128 Emit(const ByteWriter& bytes) const;

  const Dictionary& dictionary_;
  Found found_;
  std::vector<Hash128> frames_, stacks_;
};

using DictionaryEntries = boost::unordered_flat_map<Hash128, std::string>;

// Inserts the entries that a day lacks. It remembers what a day has only for a few minutes, and
// only while the day loses no rows, so what a lost part held is written again. For one thread.
class DictionaryWriter {
 public:
  explicit DictionaryWriter(const Schema& schema) : schema_(schema) {}

  // Call before the first Add of a commit. It forgets what was added and not flushed.
  Result<> Begin(const std::set<std::uint32_t>& days);
  void Add(std::uint32_t day, Hash128 hash, std::string_view bytes);
  Result<> Flush();

 private:
  struct Day {
    std::uint64_t rows = 0;  // That the table has at least.
    boost::unordered_flat_set<Hash128> stored;
    DictionaryEntries pending;
  };

  const Schema& schema_;
  std::map<std::uint32_t, Day> days_;
  std::chrono::steady_clock::time_point forgotten_;
};

struct FetchedStacks {
  std::vector<StackId> ids;  // In the order of the hashes.
  bool incomplete = false;   // "[lost]" stands in for a stack or frame that the table lacks.
};

// Fetches the stacks that were filed from `first_day` on, with their late names, and adds them to
// `dictionary`.
Result<FetchedStacks> FetchStacks(const Schema& schema, std::span<const Hash128> hashes,
                                  std::uint32_t first_day, const ReadContext& context,
                                  Dictionary& dictionary);

// Of the binaries that have frames from `first_day` on.
Result<std::vector<std::string>> FileIdsInUse(const Schema& schema, std::uint32_t first_day,
                                              const std::stop_token& cancel);

}  // namespace pilotlight::store::clickhouse
