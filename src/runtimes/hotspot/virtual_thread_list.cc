#include "runtimes/hotspot/virtual_thread_list.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

namespace pilotlight::hotspot {
namespace {

constexpr Field kScheduler{Classes::kVirtualThread, "DEFAULT_SCHEDULER"};
constexpr Field kRootThreads{Classes::kRootContainer, "VTHREADS"};
constexpr Field kContainers{Classes::kContainers, "CONTAINER_REGISTRY"};
constexpr Field kExecutorThreads{"java/util/concurrent/ThreadPerTaskExecutor", "threads"};
constexpr Field kPoolThreads{"jdk/internal/vm/SharedThreadContainer", "virtualThreads"};
constexpr Field kReferent{"java/lang/ref/Reference", "referent"};

constexpr Field kMapOfSet{"java/util/concurrent/ConcurrentHashMap$CollectionView", "map"};
constexpr Field kTable{"java/util/concurrent/ConcurrentHashMap", "table"};
constexpr Field kFirstInTree{"java/util/concurrent/ConcurrentHashMap$TreeBin", "first"};
constexpr Field kKey{"java/util/concurrent/ConcurrentHashMap$Node", "key"};
constexpr Field kValue{"java/util/concurrent/ConcurrentHashMap$Node", "val"};
constexpr Field kNext{"java/util/concurrent/ConcurrentHashMap$Node", "next"};
constexpr Field kInteger{"java/lang/Integer", "value"};

constexpr Field kReadPollersIn21{Classes::kPoller, "READ_POLLERS"};
constexpr Field kWritePollersIn21{Classes::kPoller, "WRITE_POLLERS"};
constexpr Field kPollers{Classes::kPoller, "POLLERS"};
constexpr Field kReadPollers{"sun/nio/ch/Poller$Pollers", "readPollers"};
constexpr Field kWritePollers{"sun/nio/ch/Poller$Pollers", "writePollers"};
constexpr Field kThreadsByFd{Classes::kPoller, "map"};

constexpr std::uint32_t kMaxSlots = 2048;  // Of all the tables that one sample is drawn from.
constexpr std::size_t kMaxContainers = 24;
constexpr std::uint32_t kMaxPollers = 64;

}  // namespace

bool VirtualThreadList::IsInUse() {
  if (is_in_use_) return true;
  objects_.classes().SearchBootLoader();
  return is_in_use_ = static_cast<bool>(objects_.Static(kScheduler));
}

// Slots that follow each other are a fair sample if each is as likely to be among them.
VirtualThreadList::Bins VirtualThreadList::ReadBins(const Object& map, std::uint32_t max_slots) {
  const Object table = objects_.Get(map, kTable);
  const std::uint32_t length = objects_.Length(table);
  const std::uint32_t parts = (length + max_slots - 1) / max_slots;
  if (parts == 0) return {};
  Bins bins{objects_.Elements(table, random_() % parts * max_slots, max_slots),
            static_cast<double>(parts)};
  std::erase(bins.heads, 0);
  return bins;
}

// Each table gets an equal part, so that a small one is seen beside a huge one.
std::vector<VirtualThreadList::Entry> VirtualThreadList::Draw(std::vector<Bins> tables,
                                                              std::size_t count) {
  std::ranges::sort(tables, {}, [](const Bins& bins) { return bins.heads.size(); });
  std::vector<Entry> entries;
  for (std::size_t left = tables.size(); Bins & bins : tables) {
    const std::size_t taken = std::min(bins.heads.size(), std::max<std::size_t>(count / left--, 1));
    count -= std::min(count, taken);
    for (std::size_t index = 0; index < taken; ++index) {
      std::swap(bins.heads[index], bins.heads[index + random_() % (bins.heads.size() - index)]);
      AddChain(bins.heads[index],
               bins.one_in * static_cast<double>(bins.heads.size()) / static_cast<double>(taken),
               entries);
    }
  }
  return entries;
}

void VirtualThreadList::AddChain(std::uint64_t head, double one_in, std::vector<Entry>& entries) {
  constexpr int kLongestChain = 16;
  Object node = objects_.At(head);
  if (node.Has(kFirstInTree)) node = objects_.Get(node, kFirstInTree);
  for (int length = 0; length < kLongestChain && node.Has(kNext); ++length) {
    Object next = objects_.Get(node, kNext);
    entries.push_back({std::exchange(node, std::move(next)), one_in});
  }
}

Object VirtualThreadList::MapOfContainer(const Object& container) {
  const Field& threads = container.Has(kExecutorThreads) ? kExecutorThreads : kPoolThreads;
  return objects_.Get(objects_.Get(container, threads), kMapOfSet);
}

std::optional<std::vector<VirtualThreadList::Drawn>> VirtualThreadList::All(std::size_t count) {
  if (objects_.classes().Boot(Classes::kRootContainer) == 0) objects_.classes().SearchBootLoader();
  std::vector<std::pair<Object, double>> maps;
  if (Object root = objects_.Get(objects_.Static(kRootThreads), kMapOfSet)) {
    maps.emplace_back(std::move(root), 1);
  }
  const Object registry = objects_.Get(objects_.Static(kContainers), kMapOfSet);
  if (!registry) return std::nullopt;
  for (const auto& [node, one_in] : Draw({ReadBins(registry, kMaxSlots)}, kMaxContainers)) {
    Object map = MapOfContainer(objects_.Get(objects_.Get(node, kKey), kReferent));
    if (map) maps.emplace_back(std::move(map), one_in);
  }
  std::vector<Bins> tables;
  tables.reserve(maps.size());
  for (const auto& [map, one_in] : maps) {
    tables.push_back(
        ReadBins(map, std::bit_floor(std::max<std::size_t>(kMaxSlots / maps.size(), 256))));
    tables.back().one_in *= one_in;
  }
  std::vector<Drawn> drawn;
  std::ranges::transform(Draw(std::move(tables), count), std::back_inserter(drawn),
                         [&](const Entry& entry) {
                           return Drawn{objects_.Reference(entry.node, kKey), entry.one_in};
                         });
  return drawn;
}

std::vector<VirtualThreadList::Drawn> VirtualThreadList::InPollers(std::size_t count) {
  if (objects_.classes().Boot(Classes::kPoller) == 0) objects_.classes().SearchBootLoader();
  const Object all = objects_.Static(kPollers);
  std::vector<Bins> tables;
  for (const Object& pollers :
       {all ? objects_.Get(all, kReadPollers) : objects_.Static(kReadPollersIn21),
        all ? objects_.Get(all, kWritePollers) : objects_.Static(kWritePollersIn21)}) {
    const std::vector<std::uint64_t> each = objects_.Elements(pollers, 0, kMaxPollers);
    std::ranges::transform(each, std::back_inserter(tables), [&](std::uint64_t poller) {
      return ReadBins(objects_.Get(objects_.At(poller), kThreadsByFd),
                      std::bit_floor(kMaxSlots / each.size()));
    });
  }
  std::vector<Drawn> drawn;
  for (const auto& [node, one_in] : Draw(std::move(tables), count)) {
    const Object fd = objects_.Get(node, kKey);
    if (!fd.Has(kInteger)) continue;
    drawn.push_back({objects_.Reference(node, kValue), one_in, fd.Number<int>(kInteger)});
  }
  return drawn;
}

}  // namespace pilotlight::hotspot
