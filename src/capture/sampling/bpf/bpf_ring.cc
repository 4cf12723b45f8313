#include "capture/sampling/bpf/bpf_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <atomic>

#include "base/file.h"

namespace pilotlight {

BpfRing::BpfRing(std::unique_ptr<BpfObject> object)
    : object_(std::move(object)), ring_(nullptr, ring_buffer__free) {}

Result<> BpfRing::Open(const Target& target, const Settings& settings) {
  object_->tuning().hash_seed = random_();
  ASSIGN_OR_RETURN(target_pids_, object_->Share<std::uint64_t>("target_pids"));
  const auto on_record = [](void* self, void* data, std::size_t size) {
    auto& ring = *static_cast<BpfRing*>(self);
    ring.Read({static_cast<const char*>(data), size});
    // libbpf reads until the ring is empty. If stack copies come faster than we take them, that
    // is never, and the tables that would end them are never loaded. One ringful has all that was
    // there at the start.
    ring.drained_bytes_ += size;
    return ring.drained_bytes_ < ring.ring_bytes_ ? 0 : -EAGAIN;
  };
  ring_bytes_ = settings.ring_bytes;
  ring_.reset(ring_buffer__new(object_->MapFd("ring"), on_record, this, nullptr));
  if (!ring_) return FailErrno(errno, "cannot map the BPF ring");
  return FilterBy(target, settings);
}

Result<> BpfRing::FilterBy(const Target& target, const Settings& settings) {
  if (settings.filter == kFilterPids) {
    ASSIGN_OR_RETURN(fork_link_, object_->Attach("follow_fork"));
  } else if (settings.filter == kFilterCgroup) {
    ASSIGN_OR_RETURN(const UniqueFd cgroup, OpenFile(target.cgroup, O_RDONLY | O_DIRECTORY));
    const std::uint32_t index = 0;
    const int fd = cgroup.get();
    if (bpf_map_update_elem(object_->MapFd("target_cgroup"), &index, &fd, BPF_ANY) != 0) {
      return FailErrno(errno, "cannot watch the cgroup {}", target.cgroup);
    }
  }
  return {};
}

void BpfRing::AddProbe(Probe& probe) {
  probes_.push_back(&probe);
  for (const auto& [kind, type] : probe.kinds()) routes_.at(kind) = {&probe, type};
}

std::vector<int> BpfRing::descriptors() const { return {ring_buffer__epoll_fd(ring_.get())}; }

void BpfRing::Drain(std::vector<RawSample>& samples) {
  drained_ = &samples;
  drained_bytes_ = 0;
  ring_buffer__consume(ring_.get());
  for (Probe* probe : probes_) probe->EndDrain(samples);
  if (stacks_.Rotate(Monotonic::now())) object_->tuning().hash_seed = random_();
}

void BpfRing::Read(std::string_view bytes) {
  if (bytes.front() == kRecordWakeUp) return;
  if (bytes.front() == kRecordPage) {
    return stacks_.AddPage(*reinterpret_cast<const PageRecord*>(bytes.data()));
  }
  const auto& record = *reinterpret_cast<const SampleRecord*>(bytes.data());
  Route& route = routes_.at(record.kind);
  RawSample sample = SampleOf(record, stacks_.StackOf(bytes));
  if (!sample.stack) {
    ++route.without_stack;
  } else if (route.probe != nullptr) {
    route.probe->Accept(record, std::move(sample), *drained_);
  }
}

void BpfRing::TakeLost(CountsByType& lost) {
  for (std::size_t kind = 0; kind < routes_.size(); ++kind) {
    Route& route = routes_[kind];
    std::uint64_t total = route.without_stack;
    for (const Counters& counts : object_->counters()) total += counts.lost[kind];
    if (total > route.reported) lost[std::string(route.type)] += total - route.reported;
    route.reported = total;
  }
}

Result<> BpfRing::Follow(int pid) {
  if (pid < kMaxPids) std::atomic_ref(target_pids_[pid / 64]) |= 1ULL << pid % 64;
  return {};
}

}  // namespace pilotlight
