#include "runtimes/go/goroutine_list.h"

#include <algorithm>

#include "base/hash.h"

namespace pilotlight::go {
namespace {

Goroutine::State StateOf(std::uint32_t status) {
  using enum Goroutine::State;
  constexpr std::uint32_t kBeingScanned = 0x1000;
  switch (status & ~kBeingScanned) {
    case 0:   // _Gidle
    case 6:   // _Gdead
    case 11:  // _Gdeadextra
      return kDead;
    case 1:  // _Grunnable
    case 9:  // _Gpreempted
      return kRunnable;
    case 2:  // _Grunning
    case 8:  // _Gcopystack
      return kRunning;
    case 3:  // _Gsyscall
      return kInSystemCall;
    case 4:   // _Gwaiting
    case 10:  // _Gleaked
      return kParked;
    default:
      return kUnreadable;
  }
}

void Decode(std::string_view bytes, const Program::GoroutineFields& fields, Goroutine& goroutine) {
  using enum Goroutine::State;
  goroutine.state =
      bytes.empty() ? kUnreadable : StateOf(FieldAt<std::uint32_t>(bytes, fields.status));
  if (goroutine.state != kDead && FieldAt(bytes, fields.saved + 16) != goroutine.address) {
    goroutine.state = kUnreadable;
  }
  const bool in_call = goroutine.state == kInSystemCall;
  goroutine.stack_low = FieldAt(bytes, 0);
  goroutine.stack_high = FieldAt(bytes, 8);
  goroutine.sp = FieldAt(bytes, in_call ? fields.syscall_sp : fields.saved);
  goroutine.pc = FieldAt(bytes, in_call ? fields.syscall_pc : fields.saved + 8);
  goroutine.entry = FieldAt(bytes, fields.entry);
  goroutine.labels = FieldAt(bytes, fields.labels);
  goroutine.parked_before = InstantFromNanos(FieldAt(bytes, fields.wait_since) & INT64_MAX);
  std::uint64_t shape = MixHash(goroutine.entry, goroutine.stack_high - goroutine.sp);
  shape = MixHash(MixHash(shape, goroutine.pc), static_cast<std::uint64_t>(goroutine.state));
  goroutine.shape = MixHash(shape, FieldAt<std::uint8_t>(bytes, fields.wait_reason));
  goroutine.fingerprint =
      MixHash(MixHash(MixHash(goroutine.shape, goroutine.sp), FieldAt(bytes, fields.id)),
              FieldAt<std::uint8_t>(bytes, fields.runs));
}

}  // namespace

bool GoroutineList::Refresh() {
  const std::optional<Slice> slice = memory_.Read<Slice>(program_.goroutines);
  const bool is_sound = slice && slice->size <= kMaxSize && slice->address % 8 == 0;
  slice_ = is_sound ? *slice : Slice();
  return is_sound;
}

std::vector<Goroutine> GoroutineList::Locate(std::span<const std::uint64_t> indices) {
  std::vector<ProcessMemory::Range> ranges(indices.size());
  std::ranges::transform(indices, ranges.begin(), [this](std::uint64_t index) {
    return ProcessMemory::Range{slice_.address + 8 * index, 8};
  });
  std::vector<Goroutine> goroutines(indices.size());
  std::ranges::transform(indices, reader_.Read(ranges), goroutines.begin(),
                         [](std::uint64_t index, std::string_view pointer) {
                           return Goroutine{index, FieldAt(pointer, 0)};
                         });
  return goroutines;
}

void GoroutineList::Read(std::span<Goroutine> goroutines) {
  std::vector<ProcessMemory::Range> ranges(goroutines.size());
  std::ranges::transform(goroutines, ranges.begin(), [this](const Goroutine& goroutine) {
    return ProcessMemory::Range{goroutine.address, program_.goroutine->size};
  });
  const std::span<const std::string_view> read = reader_.Read(ranges);
  for (std::size_t at = 0; at < read.size(); ++at) {
    Decode(read[at], *program_.goroutine, goroutines[at]);
  }
}

std::vector<std::uint64_t> GoroutineList::DrawPlaces(std::uint64_t count) {
  std::vector<std::uint64_t> places(count);
  if (count == 0) return places;
  const std::uint64_t start = std::uniform_int_distribution<std::uint64_t>(0, size() - 1)(random_);
  for (std::uint64_t at = 0; at < count; ++at) places[at] = (start + at * size() / count) % size();
  return places;
}

std::vector<Goroutine> GoroutineList::ReadNext(std::uint64_t count, std::uint64_t& cursor) {
  std::vector<std::uint64_t> places(std::min(count, size()));
  for (std::uint64_t& place : places) {
    if (cursor == 0 || cursor > size()) cursor = size();
    place = --cursor;
  }
  std::vector<Goroutine> goroutines = Locate(places);
  Read(goroutines);
  return goroutines;
}

}  // namespace pilotlight::go
