#include "capture/sampling/bpf/tlabs/tlab_watcher.h"

#include <condition_variable>
#include <mutex>

#include "base/log.h"
#include "base/monotonic.h"
#include "capture/sampling/bpf/uprobe.h"

namespace pilotlight {
namespace {

// False if it was told to stop.
bool SleepUntil(Instant end, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, end, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

TlabWatcher::TlabWatcher(BpfObject& object, TlabSlot& slot, std::uint32_t slot_index,
                         const TlabWatch& watch, std::shared_ptr<const OpenBinary> library,
                         TlabSchedule::Rates allowed)
    : object_(object),
      slot_(slot),
      slot_index_(slot_index),
      watch_{watch.pid, watch.hooks, watch.in_new_tlab, watch.outside_tlab},
      library_(std::move(library)),
      allowed_hits_(allowed.hits),
      allowed_samples_(allowed.samples),
      thread_([this](const std::stop_token& stop) {
        Run(stop);
        slot_.until = 0;
        links_.clear();
        has_stopped_ = true;
      }) {}

void TlabWatcher::Allow(TlabSchedule::Rates rates) {
  allowed_hits_ = rates.hits;
  allowed_samples_ = rates.samples;
}

void TlabWatcher::Run(const std::stop_token& stop) {
  TlabSchedule schedule(std::random_device{}());
  for (Instant start = Monotonic::now();;) {
    const TlabSchedule::Period period = schedule.Next({allowed_hits_, allowed_samples_});
    const bool is_whole = period.window == period.length;
    if (!is_whole) {
      slot_.until = 0;
      links_.clear();
    }
    if (!SleepUntil(start + period.before, stop)) return;
    if (const Result<> attached = Attach(); !attached) {
      LogDebug("process {}: {}", watch_.pid, attached.error().message);
      was_refused_ = true;
      return;
    }
    slot_.threshold = period.threshold;
    slot_.quota = 2 * period.samples;
    slot_.duty = std::max<std::uint32_t>(std::lround(period.duty() * +kFullDuty), 1);
    slot_.samples = 0;
    // The programs end a window themselves, since we may wake late.
    const Instant end = Monotonic::now() + period.window;
    std::atomic_ref(slot_.until) = is_whole ? UINT64_MAX : end.time_since_epoch().count();
    if (!SleepUntil(end, stop)) return;

    schedule.Observe(period, std::atomic_ref(slot_.hits).exchange(0),
                     std::atomic_ref(slot_.bytes).exchange(0),
                     std::atomic_ref(slot_.strays).exchange(0));
    hit_rate_ = schedule.hit_rate();
    // A window that came late is made up for, unless we were stopped for long.
    start = is_whole ? end : std::max(start + period.length, Monotonic::now() - period.length);
  }
}

Result<> TlabWatcher::Attach() {
  if (!links_.empty()) return {};
  // They are removed in this order, slowly. In a full heap, every object hits the first.
  for (const auto& [program, offset] : {std::pair(kOutsideTlabProgram, watch_.outside_tlab),
                                        std::pair(kNewTlabProgram, watch_.in_new_tlab)}) {
    const UprobeSite site{
        .file = library_->fd.get(), .offset = offset, .pid = watch_.pid, .cookie = slot_index_};
    ASSIGN_OR_RETURN(BpfLink link, AttachUprobe(object_, program, site));
    links_.push_back(std::move(link));
  }
  ++slot_.window;
  return {};
}

}  // namespace pilotlight
