#include "capture/batch/heap/snapshot.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/process/resident_sizes.h"

namespace pilotlight {
namespace {

using heap::Slot;
using heap::Table;

bool ReadAt(const UniqueFd& memory, std::uint64_t address, void* into, std::size_t size) {
  return pread(memory.get(), into, size, address) == static_cast<ssize_t>(size);
}

template <class Visit>
bool ReadSlots(const UniqueFd& memory, std::uint64_t address, std::size_t count, Visit visit) {
  std::array<Slot, 1024> buffer;
  for (std::size_t done = 0; done < count; done += buffer.size()) {
    const std::span slots(buffer.data(), std::min(buffer.size(), count - done));
    if (!ReadAt(memory, address + done * sizeof(Slot), slots.data(), slots.size_bytes())) {
      return false;
    }
    for (const Slot& slot : slots) {
      if (slot.key > Slot::kFilling) visit(slot);
    }
  }
  return true;
}

Result<HeapSnapshot> ReadThrough(int task, std::uint64_t table) {
  const auto memory = OpenFile(fmt::format("/proc/{}/mem", task), O_RDONLY);
  // A process that has ended leaves files that belong to root.
  if (!memory && memory.error().code == ErrorCode::kDenied && !ResidentSizes().Read(task).empty()) {
    return Fail(memory.error());
  }
  HeapSnapshot snapshot;
  const auto add_block = [&](const Slot& slot) {
    snapshot.blocks.push_back({slot.info, slot.info.size});
  };
  const auto add_mapping = [&](const Slot& slot) {
    snapshot.blocks.push_back({slot.info, heap::PageRange::Unpack(slot.key).bytes()});
  };
  Table::Header header{};
  const bool read =
      memory && ReadAt(*memory, table, &header, sizeof header) && header.magic == Table::kMagic &&
      ReadSlots(*memory, table + offsetof(Table, blocks),
                std::min(header.block_slots, heap::SlotsBelowLevel(heap::kLevels)), add_block) &&
      ReadSlots(*memory, table + offsetof(Table, mappings),
                std::min(header.mapping_slots, heap::kMappingSlots), add_mapping);
  if (!read) return Fail(ErrorCode::kNotFound, "there is no table of live blocks");
  snapshot.dropped = header.dropped;
  return snapshot;
}

}  // namespace

Result<HeapSnapshot> ReadHeapSnapshot(int pid, RuntimeAddress table) {
  auto snapshot = ReadThrough(pid, table.value);
  if (snapshot || snapshot.error().code != ErrorCode::kNotFound) return snapshot;
  // The first thread may have exited while others run.
  const std::vector<int> threads = ListThreads(pid);
  return threads.size() < 2 ? snapshot : ReadThrough(threads.back(), table.value);
}

}  // namespace pilotlight
