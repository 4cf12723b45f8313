#include "runtimes/go/stack_reader.h"

#include <algorithm>

#include "base/hash.h"
#include "runtimes/go/peers.h"

namespace pilotlight::go {

std::vector<std::shared_ptr<const Sighting>> StackReader::Read(
    std::span<const Goroutine> goroutines, Poll& poll) {
  using enum Goroutine::State;
  std::vector<ProcessMemory::Range> ranges(goroutines.size());
  std::ranges::transform(goroutines, ranges.begin(), StackWalker::RangeOf);
  const std::span<const std::string_view> copies = reader_.Read(ranges);
  std::vector<Goroutine> afterwards(goroutines.begin(), goroutines.end());
  list_.Read(afterwards);

  const Instant now = Monotonic::now();
  std::vector<std::shared_ptr<const Sighting>> sightings(goroutines.size());
  for (std::size_t at = 0; at < goroutines.size() && !poll.IsOverdue(); ++at) {
    const Goroutine& goroutine = goroutines[at];
    if (copies[at].empty() || afterwards[at].fingerprint != goroutine.fingerprint) continue;
    const auto sighting = std::make_shared<Sighting>(goroutine.fingerprint, now);
    sightings[at] = sighting;
    if (goroutine.state == kRunning) {
      sighting->stack = walker_.Descend(goroutine, copies[at], poll.space());
      continue;
    }
    sighting->stack = walker_.Walk(goroutine, copies[at], poll.space());
    KnownStack& known = Know(sighting->stack.frames, sighting->stack.cut);
    if (!known.place) known.place = PlaceOf(known.stack->native, functions_, code_);
    sighting->place = *known.place;
    auto labels = labels_.Of(goroutine.labels);
    sighting->reported =
        labels.empty() ? known.stack
                       : Know(sighting->stack.frames, sighting->stack.cut, std::move(labels)).stack;
    FindSubject(*sighting, poll);
  }
  return sightings;
}

void StackReader::FindSubject(Sighting& sighting, Poll& poll) {
  using enum WaitPlace::Subject;
  WaitPlace& place = sighting.place;
  const std::optional<std::uint64_t> subject = sighting.stack.FirstArgument(place.subject_frame);
  if (!subject) return;
  const auto await = [&](std::uint64_t semaphore_offset) {
    sighting.awaited = {*subject - semaphore_offset, place.is_read_write};
  };
  const auto connect = [&](std::optional<std::uint64_t> offset) {
    if (offset) sighting.peer = PeerOfConnection(*subject + *offset, program_, memory_);
  };
  switch (place.subject) {
    case kNone:
      return;
    case kMutexSemaphore:
      return await(4);
    case kWriterSemaphore:
      return await(8);
    case kReaderSemaphore:
      return await(12);
    case kHttpConnection:
      return connect(program_.http_connection);
    case kHttp2Connection:
      return connect(program_.http2_connection);
    case kXHttp2Connection:
      return connect(program_.x_http2_connection);
    case kConnectingSocket:  // Only the kernel knows its peer yet.
      sighting.peer = poll.PeerOf(DescriptorOfSocket(*subject, memory_));
      return;
    case kSocket:
      break;
  }
  const std::optional<std::string> peer = PeerOfSocket(*subject, program_, memory_);
  if (place.is_reading && !place.is_in_job && (peer == "client" || peer == "")) {
    place.wait = "idle";  // For the next request.
  } else {
    sighting.peer = peer.value_or("");
  }
}

StackReader::KnownStack& StackReader::Know(std::span<const GoroutineStack::Frame> frames, Cut cut,
                                           decltype(PolledStack::labels) labels) {
  auto hash = static_cast<std::uint64_t>(cut);
  for (const GoroutineStack::Frame& frame : frames) hash = MixHash(hash, frame.call.value);
  for (const auto& [name, value] : labels) hash = Hash64(value, Hash64(name, hash));
  KnownStack& known = known_[hash];
  if (known.stack) return known;
  bytes_ += 2 * sizeof known + sizeof(PolledStack) + 8 * frames.size() + 256 * labels.size();
  PolledStack stack{.native = std::vector<RuntimeAddress>(frames.size()),
                    .cut = cut,
                    .labels = std::move(labels)};
  std::ranges::transform(frames, stack.native.begin(), &GoroutineStack::Frame::call);
  known.stack = std::make_shared<const PolledStack>(std::move(stack));
  return known;
}

std::shared_ptr<const PolledStack> StackReader::Share(std::span<const GoroutineStack::Frame> frames,
                                                      Cut cut) {
  return Know(frames, cut).stack;
}

std::shared_ptr<const PolledStack> StackReader::EntryOf(const Goroutine& goroutine) {
  const GoroutineStack::Frame entry{{goroutine.entry}};
  return Share({&entry, 1}, Cut::kWhole);
}

void StackReader::DropCaches() {
  walker_.DropCaches();
  known_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::go
