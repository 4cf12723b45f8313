#include "capture/batch/heap/probed_heaps.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "capture/batch/heap/heap_samples.h"

namespace pilotlight {
namespace {

constexpr Duration kLoadingGap = 20ms;
constexpr Duration kUpdateGap = 200ms;

bool IsLibc(std::string_view name) {
  return name.starts_with("libc.") || name.starts_with("libc-") || name.starts_with("ld-musl");
}

bool IsAllocatorLibrary(std::string_view name) { return name.contains("malloc"); }

std::vector<AllocatorSource::Site> SitesIn(const CodeFile& file) {
  std::vector<AllocatorSource::Site> sites;
  if (!file.image || !file.binary) return sites;
  for (const AllocatorSite& site : AllocatorSitesOf(*file.image)) {
    for (const Image::Segment& segment : file.image->segments) {
      const std::uint64_t inside = site.address.value - segment.address.value;
      if (inside < segment.size)
        sites.push_back({site, file.binary, {segment.offset.value + inside}});
    }
  }
  return sites;
}

}  // namespace

ProbedHeaps::ProbedHeaps(const CaptureOptions& options, const Sampler& sampler, CodeFiles& files,
                         Unwinder& unwinder, bool wants_live)
    : allocators_(sampler.Find<AllocatorSource>()),
      writes_(sampler.Find<WriteSource>()),
      files_(files),
      unwinder_(unwinder),
      wants_live_(wants_live),
      alternatives_(fmt::format(
          "Starting it with LD_PRELOAD={} costs far less, as does -t faults, which shows only who "
          "first touches a page",
          options.heap_library.empty() ? heap::kLibraryName : options.heap_library)) {}

void ProbedHeaps::Follow(std::shared_ptr<Process> process) {
  heaps_.push_back({std::move(process)});
}

Result<bool> ProbedHeaps::Attach(Heap& heap, Instant now) {
  const Process& process = *heap.process;
  std::vector<std::shared_ptr<CodeFile>> files;
  for (const Space::Mapping& mapping : process.space->mappings()) {
    if (!mapping.file || std::ranges::count(files, mapping.file) != 0) continue;
    const std::string_view name = BaseName(mapping.file->path);
    if (IsLibc(name) || IsAllocatorLibrary(name) || name.starts_with("libpython") ||
        name.starts_with("libjvm") || (process.exe && mapping.file == process.exe->file)) {
      files_.Prepare(mapping, process.Tasks(process.pid), now);
      files.push_back(mapping.file);
    }
  }
  if (std::ranges::count(files, CodeFile::State::kLoading, &CodeFile::state) != 0) return false;
  const auto defines = [&](std::string_view symbol) {
    return std::ranges::any_of(files, [&](const auto& file) {
      return file->image && file->image->runtime_symbols.contains(symbol);
    });
  };
  // Their runtimes report their own allocations. A JVM's libraries may still leak outside its heap.
  const auto is_go = [](const auto& file) { return file->image && file->image->is_go; };
  if (std::ranges::any_of(files, is_go) || (!wants_live_ && defines("gHotSpotVMStructs"))) {
    return Fail(ErrorCode::kCancelled, "it needs no probes");
  }

  std::vector<AllocatorSource::Site> sites;
  std::vector<AllocatorSource::Site> of_libc;
  bool replaces_libc = false;
  for (const auto& file : files) {
    const std::vector<AllocatorSource::Site> found = SitesIn(*file);
    const std::string_view name = BaseName(file->path);
    replaces_libc |= IsAllocatorLibrary(name) && !found.empty();
    std::ranges::copy(found, std::back_inserter(IsLibc(name) ? of_libc : sites));
  }
  if (!replaces_libc) std::ranges::copy(of_libc, std::back_inserter(sites));
  if (sites.empty()) {
    return Fail("it has no malloc under a name that we know; a static program needs its symbols");
  }
  RETURN_IF_ERROR(allocators_->ProbeAllocator(process.pid, std::move(sites)));
  if (!std::exchange(announced_, true)) {
    LogInfo(
        "note: probing allocators, which costs a few microseconds a call; the probes back off "
        "to keep to {:.0f}% of a process's time. {}",
        100 * kProbeBudget, alternatives_);
  }
  heap.start = heap.reported = now;
  heap.first_resident = static_cast<double>(resident_.Read(process.pid).anonymous);
  if (wants_live_ && defines("Py_GetVersion")) WatchPython(heap);
  return true;
}

void ProbedHeaps::WatchPython(Heap& heap) {
  const int pid = heap.process->pid;
  const Result<> opened = writes_ != nullptr ? writes_->OpenWatchpoints(pid) : Fail("BPF refused");
  if (!opened) {
    LogWarning("the small objects of Python process {} are counted, but get no function: {}", pid,
               opened.error().message);
  }
  heap.objects = std::make_unique<PythonObjects>(
      heap.process, opened ? writes_ : nullptr, [this](AttributedSample sample) {
        sample.raw.type = {};
        unwinder_.Add(std::move(sample), Monotonic::now());
      });
}

bool ProbedHeaps::Add(const AttributedSample& sample, Instant now) {
  const bool is_write = sample.raw.type == WriteSource::kSampleType;
  if (!is_write && sample.raw.type != AllocatorSource::kSampleType) return false;
  const auto heap = std::ranges::find(heaps_, sample.process, &Heap::process);
  if (heap == heaps_.end()) return true;
  if (is_write) {
    if (heap->objects) heap->objects->AddWrite(sample);
    return true;
  }
  if (wants_live_) heap->blocks.Add(sample);
  AddAllocation(sample, unwinder_, now);
  return true;
}

Instant ProbedHeaps::Maintain(Instant now) {
  Instant due = Instant::max();
  bool is_waiting = false;
  std::erase_if(heaps_, [&](Heap& heap) {
    if (heap.process->ended || heap.process->exited) {
      Release(heap);
      return true;
    }
    if (heap.objects) due = std::min(due, heap.objects->Maintain(now));
    if (heap.is_probed || is_waiting) return false;
    const Result<bool> attached = Attach(heap, now);
    if (!attached && attached.error().code != ErrorCode::kCancelled &&
        !std::exchange(warned_, true)) {
      LogWarning("cannot probe the allocator of process {}: {}", heap.process->pid,
                 attached.error().message);
    }
    heap.is_probed = attached.value_or(false);
    is_waiting = attached && !*attached;
    return !attached;
  });
  if (heaps_.empty()) return due;
  if (now >= next_update_) {
    UpdateBlocks();
    next_update_ = now + kUpdateGap;
  }
  return std::min({due, next_update_, is_waiting ? now + kLoadingGap : due});
}

void ProbedHeaps::UpdateBlocks() {
  const std::vector<AllocatorSource::LiveBlock> live = allocators_->LiveBlocks();
  for (Heap& heap : heaps_) {
    const int pid = heap.process->pid;
    const AllocatorSource::Status status = allocators_->AllocatorStatus(pid);
    heap.blocks.Update(live, LiveMemory(pid), status);
    if (heap.has_warned || (!status.error && status.last_pause == Instant())) continue;
    heap.has_warned = true;
    if (status.error) {
      LogWarning("cannot probe the allocator of process {}: {}", pid, status.error->message);
    } else {
      LogInfo(
          "process {} allocates so often that the probes take {:.0f}% of its time; backing off "
          "to short bursts",
          pid, 100 * status.busy_share);
    }
  }
}

void ProbedHeaps::Flush(Instant now) {
  if (heaps_.empty() || !wants_live_) return;
  UpdateBlocks();
  for (Heap& heap : heaps_) {
    if (heap.is_probed && now > heap.reported) Report(heap, now);
  }
  resident_.EndRound();
}

void ProbedHeaps::Report(Heap& heap, Instant now) {
  const int pid = heap.process->pid;
  const ResidentSize size = resident_.Read(pid);
  if (size.empty()) return;
  const double growth = static_cast<double>(size.anonymous) - heap.first_resident -
                        (heap.objects ? heap.objects->growth() : 0);
  auto totals = heap.blocks.SumByStack(allocators_->AllocatorStatus(pid), growth);
  if (heap.objects) std::ranges::move(heap.objects->SumByStack(now), std::back_inserter(totals));
  AddLiveHeap(std::move(totals), heap.process, std::exchange(heap.reported, now), now, unwinder_,
              now);
}

void ProbedHeaps::Release(Heap& heap) {
  if (!heap.is_probed) return;
  const int pid = heap.process->pid;
  const AllocatorSource::Status status = allocators_->AllocatorStatus(pid);
  const double seconds = ToSeconds(Monotonic::now() - heap.start);
  const Duration cost = status.cost + (heap.objects ? heap.objects->cost() : 0ns);
  const std::string part = status.last_pause == Instant()
                               ? ""
                               : fmt::format(", and saw its allocations for {:.0f}% of it",
                                             100 * ToSeconds(status.sampled) / seconds);
  LogInfo("the probes cost process {} about {:.1f}% of its time{}", pid,
          100 * ToSeconds(cost) / seconds, part);
  allocators_->ReleaseAllocator(pid);
  if (writes_ != nullptr) writes_->CloseWatchpoints(pid);
}

void ProbedHeaps::Finish() {
  for (Heap& heap : heaps_) Release(heap);
  heaps_.clear();
}

}  // namespace pilotlight
