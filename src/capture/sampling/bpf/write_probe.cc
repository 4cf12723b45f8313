// Who writes to chosen words of a process, by hardware watchpoints.

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include <map>

#include "base/proc_fs.h"
#include "capture/sampling/allocator_source.h"
#include "capture/sampling/bpf/memory_probes.h"
#include "capture/sampling/bpf/programs/allocator_records.h"

namespace pilotlight {
namespace {

constexpr const char* kProgram = "on_watched_write";
constexpr std::size_t kMaxThreads = 256;  // Each move of a watchpoint is a call for each.

static_assert(WriteSource::kWatchpoints == kWatchpointsPerProcess);

perf_event_attr WatchpointAttributes(std::uint64_t address) {
  constexpr std::uint64_t kNowhere = 8;
  perf_event_attr attributes = EventKind{"watchpoint", PERF_TYPE_BREAKPOINT}.Attributes();
  attributes.bp_type = HW_BREAKPOINT_W;
  attributes.bp_addr = address != 0 ? address : kNowhere;
  attributes.bp_len = HW_BREAKPOINT_LEN_8;
  attributes.sample_period = 1;
  attributes.exclude_kernel = 1;
  attributes.inherit = attributes.inherit_thread = 1;  // New threads, but no forks.
  return attributes;
}

class WriteProbe final : public Probe, public WriteSource {
 public:
  WriteProbe() : Probe({}, {{kSampleWatchedWrite, "heap"}}) {}

  Result<> Prepare(BpfObject& object) override {
    object.Enable(kProgram);
    object.Resize("watched_words", kMaxProbedProcesses * kWatchpoints);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    object_ = &object;
    ASSIGN_OR_RETURN(words_, object.Share<WatchedWord>("watched_words"));
    return {};
  }

  void Stop(std::vector<RawSample>&) override { processes_.clear(); }

  Result<> OpenWatchpoints(int pid) override {
#ifndef __x86_64__
    // Elsewhere the trap comes before the write, and older kernels never step past it.
    return Fail("that needs x86-64's watchpoints");
#endif
    const std::vector<int> threads = ListThreads(pid);
    if (threads.size() > kMaxThreads) return Fail("it has over {} threads", kMaxThreads);
    if (next_word_ == words_.size()) return Fail("too many processes are watched");
    Watched watched{next_word_};
    next_word_ += kWatchpoints;
    for (std::size_t watchpoint = 0; watchpoint < kWatchpoints; ++watchpoint) {
      for (const int tid : threads) {
        auto event = OpenPerfEvent(WatchpointAttributes(0), tid, kAnyCpu);
        // The thread has ended, or has inherited some of these from one that had them already.
        if (!event && tid != pid) continue;
        if (!event) return Fail(event.error().While("setting a hardware watchpoint"));
        ASSIGN_OR_RETURN(BpfLink link, object_->AttachToEvent(kProgram, event->get(),
                                                              watched.first_word + watchpoint));
        watched.events.at(watchpoint).emplace_back(event->Release(), std::move(link));
      }
    }
    processes_.insert_or_assign(pid, std::move(watched));
    return {};
  }

  void CloseWatchpoints(int pid) override { processes_.erase(pid); }

  void Watch(int pid, std::size_t watchpoint, std::uint64_t address) override {
    const auto watched = processes_.find(pid);
    if (watched == processes_.end()) return;
    words_[watched->second.first_word + watchpoint] = {address, 0, kMaxWrites};
    perf_event_attr attributes = WatchpointAttributes(address);
    for (const auto& [event, link] : watched->second.events.at(watchpoint)) {
      ioctl(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes);
    }
  }

  std::uint64_t Writes(int pid, std::size_t watchpoint) const override {
    const auto watched = processes_.find(pid);
    return watched == processes_.end() ? 0 : words_[watched->second.first_word + watchpoint].hits;
  }

  void Accept(const SampleRecord& record, RawSample sample,
              std::vector<RawSample>& samples) override {
    sample.type = kSampleType;
    sample.allocation = {
        {record.details[0], record.details[1], static_cast<std::uint32_t>(record.details[2]), 0}};
    samples.push_back(std::move(sample));
  }

 private:
  struct Watched {
    std::size_t first_word = 0;
    // One for each thread. The link owns the descriptor.
    std::array<std::vector<std::pair<int, BpfLink>>, kWatchpoints> events;
  };

  BpfObject* object_ = nullptr;
  std::span<WatchedWord> words_;
  std::size_t next_word_ = 0;
  std::map<int, Watched> processes_;
};

}  // namespace

std::unique_ptr<Probe> MakeWriteProbe(const CaptureOptions& options, const TypePlan& plan) {
  return MayProbeAllocators(options) && plan.Wants("heap") ? std::make_unique<WriteProbe>()
                                                           : nullptr;
}

}  // namespace pilotlight
