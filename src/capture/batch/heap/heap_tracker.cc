#include "capture/batch/heap/heap_tracker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/batch/heap/heap_samples.h"

namespace pilotlight {
namespace {

// A young process is read more often, so that a short one has a history too.
constexpr Duration kShortestSnapshotGap = 20ms;
// Most sampled blocks are soon freed, which only a snapshot tells.
constexpr std::size_t kOriginsPerRound = 8192;
// With its stack. They may take a quarter of the memory budget.
constexpr std::size_t kBytesPerOrigin = 512;

bool IsLibrary(std::string_view path) { return BaseName(path) == heap::kLibraryName; }

const Space::Mapping* LibraryCode(const Process& process) {
  for (const Space::Mapping& mapping : process.space->mappings()) {
    if (mapping.start.value == heap::kBreakpointAddress) continue;
    if (mapping.file && IsLibrary(mapping.file->path)) return &mapping;
  }
  return nullptr;
}

bool HasJvm(const ProcessTable& processes) {
  return std::ranges::any_of(processes.all(), [](const auto& entry) {
    return std::ranges::any_of(entry.second->space->mappings(), [](const Space::Mapping& mapping) {
      return mapping.file && BaseName(mapping.file->path) == "libjvm.so";
    });
  });
}

}  // namespace

HeapTracker::HeapTracker(const CaptureOptions& options, Sampler& sampler, ProcessTable& processes,
                         CodeFiles& files, Unwinder& unwinder)
    : options_(options),
      source_(sampler.Find<HeapSource>()),
      processes_(processes),
      unwinder_(unwinder),
      wants_live_(std::ranges::count(sampler.types(), "heap", &ProfileType::name) != 0),
      probed_(options, sampler, files, unwinder, wants_live_) {}

void HeapTracker::Start(Instant now) {
  if (source_ == nullptr) return;
  // Watched from the start, a new process's very first allocations are seen.
  if (const auto file = OpenFile(options_.heap_library, O_RDONLY)) {
    own_library_ = libraries_.Share(file->get()).value_or(nullptr);
    const auto watched = own_library_ ? source_->WatchHeap({.library = own_library_}) : Result<>();
    if (!watched) LogWarning("cannot sample allocations: {}", watched.error().message);
  }
  Search(now);
  if (probed_.is_available()) return ProbeOthers();
  const bool named = std::ranges::find_first_of(options_.types, kHeapTypes) != options_.types.end();
  if (named && heaps_.empty() && !warned_ && !HasJvm(processes_) &&
      options_.target.kind != Target::Kind::kCommand) {
    LogWarning(
        "no target process has the allocation sampler, which all but Go and Java need here; start "
        "it with LD_PRELOAD={}, probe it with 'sudo pilotlight record -t heap -p PID', or use "
        "-t faults",
        own_library_ ? options_.heap_library : heap::kLibraryName);
  }
}

// Those that were named first, then the largest of their descendants.
void HeapTracker::ProbeOthers() {
  ResidentSizes sizes;
  std::vector<std::tuple<bool, std::uint64_t, std::shared_ptr<Process>>> others;
  for (const auto& [pid, process] : processes_.all()) {
    if (LibraryCode(*process) != nullptr || pid == getpid()) continue;
    const bool is_named = std::ranges::count(options_.target.pids, pid) != 0;
    others.emplace_back(is_named, sizes.Read(pid).anonymous, process);
  }
  std::ranges::sort(others, std::greater());
  for (auto& other : others) probed_.Follow(std::move(std::get<2>(other)));
}

// For the processes that no event announced: older than the capture, or after lost records.
void HeapTracker::Search(Instant now) {
  const std::uint64_t searched = searched_version_;
  for (const auto& [pid, process] : processes_.all()) {
    searched_version_ = std::max(searched_version_, process->space_version);
    if (process->space_version > searched) Find(process, now);
  }
}

HeapTracker::Heap* HeapTracker::Find(const std::shared_ptr<Process>& process, Instant now) {
  const int pid = process->pid;
  const auto known = heaps_.find(pid);
  if (known != heaps_.end() && known->second.process == process) return &known->second;
  const Space::Mapping* code = LibraryCode(*process);
  if (code == nullptr) return nullptr;
  auto heap = Open(process, *code);
  if (!heap) {
    WarnOnce(pid, heap.error());
    return nullptr;
  }
  heap->found = now;
  heap->due = now + kShortestSnapshotGap;
  const auto watched = source_->WatchHeap({pid, watched_since_.contains(pid), heap->library});
  if (!watched) WarnOnce(pid, watched.error());
  watched_since_.try_emplace(pid, Monotonic::now());
  return &heaps_.insert_or_assign(pid, std::move(*heap)).first->second;
}

Result<HeapTracker::Heap> HeapTracker::Open(const std::shared_ptr<Process>& process,
                                            const Space::Mapping& code) {
  const CodeFile& file = *code.file;
  const CodeMapping mapping{code.start, code.end, code.offset, file.inode, file.path};
  const auto binary = file.binary ? file.binary : OpenMapped(mapping, process->Tasks(process->pid));
  if (!binary) return Fail(ErrorCode::kDenied, "{} is out of reach; run it with sudo", file.path);
  ASSIGN_OR_RETURN(auto library, libraries_.Share(binary->fd.get()));
  return Heap{process, library, library->layout.TableIn(code.start, code.offset)};
}

void HeapTracker::Apply(const ProcessEvent& event, Instant now) {
  using Kind = ProcessEvent::Kind;
  if (source_ == nullptr) return;
  if (event.kind == Kind::kMap && IsLibrary(event.mapping.path)) {
    const auto process = processes_.all().find(event.pid);
    if (process != processes_.all().end()) Find(process->second, now);
  }
  const bool is_fork = event.kind == Kind::kFork && event.pid != event.parent_pid;
  const bool is_exit = event.kind == Kind::kExit && event.tid == event.pid;
  const auto heap = heaps_.find(event.pid);
  if (heap != heaps_.end() && (is_fork || is_exit || event.kind == Kind::kExec)) {
    Report(heap->second, event.time, now);
    // Other threads may outlive the first; the next snapshot will tell.
    heap->second.snapshot.reset();
    heap->second.due = now + kShortestSnapshotGap;
    if (!is_exit) heaps_.erase(heap);
  }
  if (is_fork) Fork(event, now);
}

void HeapTracker::Fork(const ProcessEvent& event, Instant now) {
  watched_since_.erase(event.pid);
  const auto watched = watched_since_.find(event.parent_pid);
  if (watched == watched_since_.end()) return;
  if (watched->second < event.time) watched_since_.emplace(event.pid, event.time);

  const auto parent = heaps_.find(event.parent_pid);
  const auto child = processes_.all().find(event.pid);
  if (parent == heaps_.end() || child == processes_.all().end()) return;
  const std::shared_ptr<AllocationStacks> inherited = parent->second.stacks;
  if (Heap* heap = Find(child->second, now)) heap->stacks = inherited;
}

void HeapTracker::Add(AttributedSample sample, Instant now) {
  if (probed_.Add(sample, now)) return;
  const Allocation allocation = *sample.raw.allocation;
  sample.raw.stack->starts_in_probe = true;
  min_kept_ = std::min(min_kept_, allocation.kept);
  if (Heap* heap = Find(sample.process, now)) {
    if (heap->stacks->Knows(allocation.info.id)) return;  // Two probes saw it.
    if (origin_count_ < options_.memory_budget / 4 / kBytesPerOrigin) {
      heap->stacks->Remember(sample);
      ++origin_count_;
    }
    ++origins_since_round_;
  }
  AddAllocation(std::move(sample), unwinder_, now);
}

Instant HeapTracker::Maintain(Instant now) {
  if (origins_since_round_ >= kOriginsPerRound) SnapshotAll(now);
  Instant due = probed_.Maintain(now);
  if (!wants_live_) return due;
  for (auto& [pid, heap] : heaps_) {
    if (heap.due <= now) TakeSnapshot(heap, now);
    due = std::min(due, heap.due);
  }
  return due;
}

void HeapTracker::Flush(Instant now) {
  if (source_ == nullptr) return;
  std::erase_if(heaps_, [](const auto& entry) { return entry.second.process->ended; });
  std::erase_if(watched_since_,
                [this](const auto& entry) { return !processes_.all().contains(entry.first); });
  Search(now);
  SnapshotAll(now);
  probed_.Flush(now);
}

void HeapTracker::Finish(Instant now) {
  Flush(now);
  probed_.Finish();
}

void HeapTracker::SnapshotAll(Instant now) {
  std::set<AllocationStacks*> families;
  for (auto& [pid, heap] : heaps_) {
    if (wants_live_) TakeSnapshot(heap, now);
    families.insert(heap.stacks.get());
  }
  // A block has to be missing twice: it is announced before it enters the table, and a child that
  // inherited it may not be known yet.
  origin_count_ = origins_since_round_ = 0;
  for (AllocationStacks* stacks : families) {
    stacks->ForgetBefore(last_round_);
    origin_count_ += stacks->size();
  }
  last_round_ = now;
}

void HeapTracker::TakeSnapshot(Heap& heap, Instant now) {
  Report(heap, now, now);
  const int pid = heap.process->pid;
  auto snapshot = ReadHeapSnapshot(pid, heap.table);
  const Duration gap = std::max<Duration>((now - heap.found) / 4, kShortestSnapshotGap);
  const bool gone = !snapshot && heap.process->exited;
  heap.due = gone || gap >= options_.batch_length / 2 ? Instant::max() : now + gap;
  if (!snapshot) {
    if (snapshot.error().code == ErrorCode::kDenied) {
      WarnOnce(pid, snapshot.error().Advise("its live heap is left out unless you use sudo"));
    }
    heap.snapshot.reset();
    return;
  }
  if (!heap.process->identity && !heap.process->ended) processes_.Sampled(pid, pid);
  if (heap.snapshot && snapshot->dropped > heap.snapshot->dropped) {
    lost_ += std::min<std::uint64_t>(snapshot->dropped - heap.snapshot->dropped, UINT32_MAX);
  }
  heap.stacks->MarkLive(*snapshot, now);
  heap.snapshot = std::move(*snapshot);
  heap.snapshot_time = now;
}

void HeapTracker::Report(Heap& heap, Instant until, Instant now) {
  if (!heap.snapshot || until <= heap.snapshot_time) return;
  AddLiveHeap(heap.stacks->SumByStack(*heap.snapshot, heap.process, min_kept_), heap.process,
              heap.snapshot_time, until, unwinder_, now);
}

void HeapTracker::WarnOnce(int pid, const Error& error) {
  if (std::exchange(warned_, true)) return;
  LogWarning("cannot follow the memory of process {}: {}", pid, error.message);
}

}  // namespace pilotlight
