#pragma once

// Lets tests describe what a profiler saw, and query it like any source.

#include <initializer_list>
#include <string_view>

#include "base/testing/support.h"
#include "profile/memory_store.h"
#include "profile/testing/folded.h"
#include "query/querier.h"

namespace pilotlight {

inline constexpr Time kStart{1'700'000'400s};  // A whole ten minutes.
inline constexpr Duration kTick = 10ms;

// Counts the reads of stacks, which are the costly ones.
class CountingStore final : public Source {
 public:
  MemoryStore store;
  int merge_count = 0;

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    return store.Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    return store.Totals(query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    ++merge_count;
    return store.Merge(query, split);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    return store.Samples(query, limit);
  }
};

class Scenario {
 public:
  using Labels = std::initializer_list<LabelText>;

  explicit Scenario(Duration length = 10s) { batch_.range = {kStart, kStart + length}; }

  Dictionary& dictionary() { return batch_.dictionary; }

  Scenario& Add(std::string_view type, StackId stack, const Value& value, Duration at = 0s,
                Labels labels = {}, Duration span = 0s) {
    batch_.samples.push_back({kStart + at, span, batch_.AddType(*KnownType(type)), stack,
                              dictionary().AddLabels(labels), value});
    return *this;
  }
  Scenario& Add(std::string_view type, std::string_view folded, const Value& value,
                Duration at = 0s, Labels labels = {}, Duration span = 0s) {
    return Add(type, AddFoldedStack(dictionary(), folded), value, at, labels, span);
  }
  // `count` clock ticks.
  template <class Stack>
  Scenario& Cpu(const Stack& stack, int count, Duration at = 0s, Labels labels = {}) {
    return count == 0 ? *this
                      : Add("cpu", stack, Value::Ticks(count * kTick.count(), count), at, labels);
  }

  // A frame of native code, with a name unless `function` is empty.
  FrameId Native(std::string_view path, std::string_view function, std::uint64_t address = 0x1000,
                 std::string_view build_id = "abcd") {
    const Line line{.function = dictionary().AddString(function)};
    return dictionary().AddFrame({FrameKind::kNative, dictionary().AddBinary(build_id, path),
                                  address, address, std::span(&line, function.empty() ? 0 : 1)});
  }
  StackId StackOf(std::initializer_list<FrameId> frames, Cut cut = Cut::kWhole) {
    return dictionary().AddStack({{frames.begin(), frames.size()}, cut});
  }

  // Nothing can be added after the first call.
  std::shared_ptr<Source> shared_source() {
    if (!store_) {
      store_ = std::make_shared<CountingStore>();
      Must(store_->store.Adopt(std::move(batch_)));
    }
    return store_;
  }
  Source& source() { return *shared_source(); }
  int merge_count() const { return store_ ? store_->merge_count : 0; }
  Querier& querier() {
    if (!querier_) querier_ = Must(Querier::Open(source()));
    return *querier_;
  }

 private:
  Batch batch_;
  std::shared_ptr<CountingStore> store_;
  std::optional<Querier> querier_;
};

// The element of `items` with this name, which must be there.
template <class Items>
const auto& Named(const Items& items, std::string_view name) {
  for (const auto& item : items) {
    if (item.name == name) return item;
  }
  throw std::runtime_error("nothing is named " + std::string(name));
}

}  // namespace pilotlight
