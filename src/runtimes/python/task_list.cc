#include "runtimes/python/task_list.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "runtimes/python/thread_states.h"

namespace pilotlight::python {
namespace {

constexpr std::string_view kTaskType = "_asyncio.Task";
constexpr std::size_t kFirstOwnWord = 11;  // A task starts with a future's fields.
constexpr std::size_t kTaskWords = 24;
constexpr std::size_t kCallbackWord = 3;
constexpr std::uint64_t kMaxSlots = 4096;
constexpr std::uint64_t kWindows = 64;
constexpr Duration kSearchGap = 1s;
constexpr std::size_t kMaxCensus = 1 << 18;
constexpr Duration kCensusGapPerTask = 200us;

// Keeps the blocks that it has read, since neighbours in a list were mostly allocated together.
class BlockCache {
 public:
  explicit BlockCache(const ProcessMemory& memory) : memory_(memory) {}

  std::uint64_t Word(std::uint64_t address) {
    Block& block = blocks_.at(address / kBlockBytes % blocks_.size());
    const std::uint64_t start = address - address % kBlockBytes;
    if (std::exchange(block.start, start) != start) {
      block.words = memory_.Read<Words>(start).value_or(Words{});
    }
    return block.words.at(address % kBlockBytes / 8);
  }

 private:
  static constexpr std::size_t kBlockBytes = 4096;
  using Words = std::array<std::uint64_t, kBlockBytes / 8>;
  struct Block {
    std::uint64_t start = 0;
    Words words{};
  };

  const ProcessMemory& memory_;
  std::vector<Block> blocks_{64};
};

// The word at `offset` in each object. It ends early at one that cannot be read.
std::vector<std::uint64_t> Gather(const ProcessMemory& memory, std::span<const Object> objects,
                                  std::uint64_t offset) {
  std::vector<ProcessMemory::Range> ranges;
  ranges.reserve(objects.size());
  for (const Object object : objects) ranges.push_back({object + offset, 8});
  std::vector<std::uint64_t> words(objects.size());
  words.resize(
      memory.ReadRanges(ranges, {reinterpret_cast<char*>(words.data()), 8 * words.size()}));
  return words;
}

}  // namespace

std::optional<std::vector<TaskList::Drawn>> TaskList::Draw(std::size_t wanted, Instant now) {
  return objects_.layout().minor >= 14 ? DrawFromLists(wanted, now) : DrawFromSet(wanted, now);
}

std::optional<TaskList::Task> TaskList::Read(Object task) {
  std::array<std::uint64_t, kTaskWords> words{};
  objects_.memory().ReadSome(task, {reinterpret_cast<char*>(&words), sizeof words});
  if (!objects_.Derives(objects_.TypeAt(words[1]), kTaskType)) return std::nullopt;
  // The future that it awaits comes just before the coroutine, and its name just after.
  for (std::size_t word = kFirstOwnWord; coroutine_word_ == 0 && word + 1 < kTaskWords; ++word) {
    if (objects_.TypeOf(words[word]).name != "coroutine") continue;
    const std::string& next = objects_.TypeOf(words[word + 1]).name;
    if (next == "str" || next == "int") coroutine_word_ = word;
  }
  if (coroutine_word_ == 0) return std::nullopt;
  return Task{words[coroutine_word_], words[coroutine_word_ - 1], words[kCallbackWord]};
}

// Up to 3.13 they are in a WeakSet, whose hash table can be read at any place.
std::optional<std::vector<TaskList::Drawn>> TaskList::DrawFromSet(std::size_t wanted, Instant now) {
  struct Set {
    std::uint64_t references, type, filled, used, mask, table;
  };
  struct Slot {
    Object key;
    std::int64_t hash;  // -1 marks a key that was removed.
  };
  const ProcessMemory& memory = objects_.memory();
  if (set_ == 0 || now - found_ > kSearchGap) {
    const std::string_view name = objects_.layout().minor >= 12 ? "_scheduled_tasks" : "_all_tasks";
    set_ = objects_.Attribute(objects_.Attribute(objects_.Module("asyncio.tasks"), name), "data");
    found_ = now;
  }
  std::vector<Drawn> drawn;
  if (set_ == 0) return drawn;  // The module is still being imported.
  const auto set = memory.Read<Set>(set_);
  if (!set || objects_.TypeAt(set->type).name != "set") return std::nullopt;
  const std::uint64_t size = set->mask + 1;
  if (set->used == 0 || !std::has_single_bit(size) || size > UINT32_MAX) return drawn;

  // The table is cut into equal parts, and a window at a random place is read of each.
  const std::uint64_t windows = std::min(kWindows, size);
  const std::uint64_t part = size / windows;
  const std::uint64_t enough = std::bit_ceil(std::max<std::uint64_t>(part * wanted / set->used, 1));
  const std::uint64_t width = std::min({part, enough, kMaxSlots / windows});
  std::vector<ProcessMemory::Range> ranges;
  if (width == part) ranges.push_back({set->table, size * sizeof(Slot)});
  for (std::uint64_t window = 0; width != part && window < windows; ++window) {
    const std::uint64_t first = window * part + random_() % (part / width) * width;
    ranges.push_back({set->table + first * sizeof(Slot), width * sizeof(Slot)});
  }
  std::vector<Slot> slots(windows * width);
  memory.ReadRanges(ranges, {reinterpret_cast<char*>(slots.data()), slots.size() * sizeof(Slot)});

  std::vector<Object> references;
  for (const Slot& slot : slots) {
    if (slot.key != 0 && slot.hash != -1) references.push_back(slot.key);
  }
  double one_in = static_cast<double>(part) / static_cast<double>(width);
  if (references.size() > wanted) {
    one_in *= static_cast<double>(references.size()) / static_cast<double>(wanted);
    std::ranges::shuffle(references, random_);
    references.resize(wanted);
  }
  drawn.reserve(references.size());
  for (const Object task : Gather(memory, references, 16)) drawn.push_back({task, one_in});
  return drawn;
}

// From 3.14 on each thread has a linked list, with the newest last. Those are read each time. The
// older ones are drawn from a census, which is taken more seldom the longer it takes.
std::optional<std::vector<TaskList::Drawn>> TaskList::DrawFromLists(std::size_t wanted,
                                                                    Instant now) {
  const std::vector<std::uint64_t> heads = ListHeads(now);
  std::vector<Drawn> drawn;
  std::vector<std::uint64_t> newest;
  std::vector<std::uint64_t> rests;
  for (const std::uint64_t head : heads) {
    std::uint64_t node = objects_.Word(head + 8);
    for (std::size_t count = 0; node != head && node != 0; ++count) {
      if (count >= std::max<std::size_t>(wanted / heads.size(), 1)) {
        rests.push_back(node);
        break;
      }
      newest.push_back(node);
      drawn.push_back({TaskOfNode(node)});
      node = objects_.Word(node + 8);
    }
  }
  if (!drawn.empty() && node_offset_ == 0) return std::nullopt;
  if (rests.empty()) {
    census_ = {};
    return drawn;
  }
  if (census_.empty() || now >= next_census_) TakeCensus(rests, heads, now);
  const std::size_t count = std::min(census_.size(), wanted);
  for (std::size_t index = 0; index < count; ++index) {
    std::swap(census_[index], census_[index + random_() % (census_.size() - index)]);
    const std::uint64_t node = census_[index];
    if (std::ranges::find(newest, node) != newest.end() || objects_.Word(node) == 0) continue;
    drawn.push_back(
        {TaskOfNode(node), static_cast<double>(census_.size()) / static_cast<double>(count)});
  }
  return drawn;
}

// Of the threads that have had tasks lately.
std::vector<std::uint64_t> TaskList::ListHeads(Instant now) {
  if (!heads_.empty() && now - found_ < kSearchGap) return heads_;
  found_ = now;
  std::vector<std::uint64_t> heads;
  for (const ThreadState& thread : ThreadStates(objects_)) {
    const std::uint64_t head = thread.address + objects_.offsets().thread_tasks;
    const std::uint64_t first = objects_.Word(head);
    const bool has_tasks = first != head && objects_.Word(first + 8) == head;
    if (has_tasks || std::ranges::find(heads_, head) != heads_.end()) heads.push_back(head);
  }
  return heads_ = heads;
}

Object TaskList::TaskOfNode(std::uint64_t node) {
  for (std::uint64_t word = kFirstOwnWord; node_offset_ == 0 && word < kTaskWords; ++word) {
    if (objects_.Derives(objects_.TypeOf(node - 8 * word), kTaskType)) node_offset_ = 8 * word;
  }
  return node - node_offset_;
}

void TaskList::TakeCensus(std::span<const std::uint64_t> starts,
                          std::span<const std::uint64_t> heads, Instant now) {
  BlockCache memory(objects_.memory());
  census_.clear();
  for (std::uint64_t node : starts) {
    while (node != 0 && census_.size() < kMaxCensus &&
           std::ranges::find(heads, node) == heads.end()) {
      census_.push_back(node);
      node = memory.Word(node + 8);
    }
  }
  next_census_ = now + kCensusGapPerTask * census_.size();
}

}  // namespace pilotlight::python
