#include "runtimes/hotspot/heap_reader.h"

#include <fmt/core.h>

#include <algorithm>

namespace pilotlight::hotspot {

std::optional<HeapReader> HeapReader::Open(Fields fields) {
  HeapReader reader;
  const std::uint64_t heap = fields.Static("Universe::_collectedHeap");
  if (fields.IsOn("UseG1GC")) {
    reader.FindG1(fields, heap);
  } else if (fields.IsOn("UseSerialGC")) {
    reader.FindSerial(fields, heap);
  } else if (fields.IsOn("UseParallelGC")) {
    reader.FindParallel(fields);
  } else if (fields.IsOn("UseZGC")) {
    reader.FindZ(fields, heap);
  } else if (fields.IsOn("UseShenandoahGC")) {
    reader.FindShenandoah(fields, heap);
  } else {
    return std::nullopt;
  }
  reader.limit_ = fields.Static<std::int64_t>("-XX:MaxHeapSize");
  reader.collections_ = {{heap + fields["CollectedHeap::_total_collections"], 1, 4}};
  reader.is_collecting_ =
      heap +
      fields[fields.Either({"CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"})];
  reader.start_time_ = fields.Counter("sun.rt.createVmBeginTime");
  if (!fields.missing().empty() || reader.limit_ <= 0 || reader.limit_ > 1LL << 50)
    return std::nullopt;
  return reader;
}

void HeapReader::CountOldCollectionsBy(const Fields& fields,
                                       std::initializer_list<int> collectors) {
  for (const int collector : collectors) {
    const auto counter = fields.Counter(fmt::format("sun.gc.collector.{}.invocations", collector));
    if (counter != 0) old_collections_.push_back({counter});
  }
}

// The two survivor spaces swap their roles, and one of them is empty.
void HeapReader::FindSerial(Fields& fields, std::uint64_t heap) {
  const auto add = [&](Sum& sum, std::uint64_t space) {
    sum.push_back({space + fields["ContiguousSpace::_top"]});
    sum.push_back(
        {space + fields[fields.Either({"ContiguousSpace::_bottom", "Space::_bottom"})], -1});
  };
  const std::string type = fields.Has("SerialHeap::_old_gen") ? "SerialHeap" : "GenCollectedHeap";
  const std::uint64_t young = fields.Of(heap, type + "::_young_gen");
  add(young_, fields.Of(young, "DefNewGeneration::_from_space"));
  add(young_, fields.Of(young, "DefNewGeneration::_to_space"));
  add(old_, fields.Of(fields.Of(heap, type + "::_old_gen"), "TenuredGeneration::_the_space"));
  CountOldCollectionsBy(fields, {1});
}

void HeapReader::FindParallel(Fields& fields) {
  const auto add = [&](Sum& sum, std::uint64_t space) {
    sum.push_back({space + fields["MutableSpace::_top"]});
    sum.push_back({space + fields["MutableSpace::_bottom"], -1});
  };
  const std::uint64_t young = fields.Static("ParallelScavengeHeap::_young_gen");
  add(young_, fields.Of(young, "PSYoungGen::_from_space"));
  add(young_, fields.Of(young, "PSYoungGen::_to_space"));
  add(old_, fields.Of(fields.Static("ParallelScavengeHeap::_old_gen"), "PSOldGen::_object_space"));
  CountOldCollectionsBy(fields, {1});
}

void HeapReader::FindG1(Fields& fields, std::uint64_t heap) {
  kind_ = Kind::kG1;
  const std::uint64_t sizes = fields.Of(
      heap, fields.Either({"G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm"}));
  // Humongous objects count as old, but any collection frees them.
  const std::string prefix = fields.Has("G1HeapRegion") ? "G1" : "";
  const auto region = fields.Static<std::int64_t>(prefix + "HeapRegion::GrainBytes") % (1LL << 32);
  const std::uint64_t humongous = heap + fields["G1CollectedHeap::_humongous_set"] +
                                  fields[prefix + "HeapRegionSetBase::_length"];
  young_ = {{sizes + fields["G1MonitoringSupport::_survivor_space_used"]}, {humongous, region, 4}};
  old_ = {{sizes + fields["G1MonitoringSupport::_old_gen_used"]}, {humongous, -region, 4}};
  CountOldCollectionsBy(fields, {1, 2});
}

void HeapReader::FindZ(Fields& fields, std::uint64_t heap) {
  constexpr std::uint32_t kMaxPartitions = 64;
  constexpr std::uint64_t kPartitionStride = 4096;
  kind_ = Kind::kConcurrent;
  // In 21, the older ZGC goes by another letter.
  const bool is_older = fields.Has("XHeap") && !fields.IsOn("ZGenerational");
  const std::string z = is_older ? "X" : "Z";
  const std::uint64_t allocator =
      heap + fields[z + "CollectedHeap::_heap"] + fields[z + "Heap::_page_allocator"];
  if (fields.Has("ZPartition")) {
    const std::uint64_t first =
        fields.Of(allocator + fields["ZPageAllocator::_partitions"], "ZPerNUMAZPartition::_addr");
    young_.resize(std::min(fields.Static<std::uint32_t>("ZNUMA::_count"), kMaxPartitions));
    for (std::size_t node = 0; node < young_.size(); ++node) {
      young_[node] = {first + node * kPartitionStride + fields["ZPartition::_used"]};
    }
  } else {
    young_ = {{allocator + fields[z + "PageAllocator::_used"]}};
  }
  if (fields.Has("ZPartition") || fields.IsOn("ZGenerational")) CountOldCollectionsBy(fields, {2});
}

void HeapReader::FindShenandoah(Fields& fields, std::uint64_t heap) {
  kind_ = Kind::kConcurrent;
  young_ = {{fields.Has("ShenandoahHeap::_used")
                 ? heap + fields["ShenandoahHeap::_used"]
                 : fields.Of(heap, "ShenandoahHeap::_global_generation") +
                       fields["ShenandoahGeneration::_used"]}};
}

std::optional<std::int64_t> HeapReader::Evaluate(const Sum& sum, const ProcessMemory& memory) {
  std::uint64_t total = 0;  // It wraps around if the JVM makes no sense.
  for (const Term& term : sum) {
    std::uint64_t number = 0;
    if (memory.ReadSome(term.address, {reinterpret_cast<char*>(&number), term.size}) != term.size) {
      return std::nullopt;
    }
    total += number * static_cast<std::uint64_t>(term.factor);
  }
  return static_cast<std::int64_t>(total);
}

std::optional<HeapUse> HeapReader::Read(const ProcessMemory& memory) const {
  const auto collections = Evaluate(collections_, memory);
  const auto old_collections = Evaluate(old_collections_, memory);
  const auto young = Evaluate(young_, memory);
  const auto old = Evaluate(old_, memory);
  // G1 counts whole regions for humongous objects, and in `old` perhaps a little less.
  const auto is_sound = [&](auto bytes) { return bytes && *bytes >= -limit_ && *bytes <= limit_; };
  if (!collections || !old_collections || !is_sound(young) || !is_sound(old)) return std::nullopt;
  return HeapUse{static_cast<std::uint64_t>(*collections),
                 static_cast<std::uint64_t>(*old_collections), std::max(*young + *old, 0L),
                 std::max(*old, 0L)};
}

bool HeapReader::IsCollecting(const ProcessMemory& memory) const {
  return memory.Read<char>(is_collecting_).value_or(0) != 0;
}

std::optional<Duration> HeapReader::Uptime(const ProcessMemory& memory) const {
  constexpr std::int64_t kLatest = 1LL << 43;
  const auto millis = memory.Read<std::int64_t>(start_time_).value_or(0);
  if (millis <= 0 || millis >= kLatest) return std::nullopt;
  return Now().time_since_epoch() - 1ms * millis;
}

}  // namespace pilotlight::hotspot
