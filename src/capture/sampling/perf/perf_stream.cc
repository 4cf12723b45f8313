#include "capture/sampling/perf/perf_stream.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/proc_fs.h"

namespace pilotlight {

void PerfStream::Unmap::operator()(perf_event_mmap_page* page) const { munmap(page, size); }

Result<PerfStream> PerfStream::Open(perf_event_attr attributes, Scope scope, std::size_t ring_bytes,
                                    bool eager) {
  PerfStream stream;
  stream.scope_ = scope;
  stream.attributes_ = attributes;
  stream.attributes_.inherit = scope == Scope::kTasks;
  stream.eager_ = eager;
  for (stream.ring_bytes_ = ring_bytes;; stream.ring_bytes_ /= 2) {
    const auto opened = stream.OpenRings();
    if (opened) return stream;
    const int number = opened.error().system_error;
    if (stream.ring_bytes_ <= kSmallestRing || (number != EPERM && number != ENOMEM)) {
      return Fail(opened.error());
    }
  }
}

Result<> PerfStream::OpenRings() {
  rings_.clear();
  for (const int cpu : is_machine_wide() ? OnlineCpus() : PresentCpus()) {
    RETURN_IF_ERROR(OpenRing(cpu));
  }
  return {};
}

Result<> PerfStream::OpenRing(int cpu) {
  // A ring lives as long as its event. Tasks end, so theirs belongs to a silent event on ourselves.
  perf_event_attr owner = is_machine_wide() ? attributes_ : kNoEvent.Attributes();
  owner.exclude_kernel = attributes_.exclude_kernel;
  owner.watermark = 1;
  owner.wakeup_watermark = eager_ ? 1 : ring_bytes_ / 4;
  ASSIGN_OR_RETURN(UniqueFd fd, OpenPerfEvent(owner, is_machine_wide() ? kAnyTask : 0, cpu));
  const std::size_t size = ring_bytes_ + getpagesize();
  void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  if (page == MAP_FAILED) {
    return Fail(FailErrno(errno, "cannot map a perf ring").error().Advise("raise 'ulimit -l'"));
  }
  rings_.push_back({cpu, std::move(fd), {static_cast<perf_event_mmap_page*>(page), {size}}});
  return {};
}

Result<> PerfStream::AddCpu(int cpu) {
  if (!is_machine_wide()) return {};
  std::erase_if(rings_, [cpu](const Ring& ring) { return ring.cpu == cpu; });
  return OpenRing(cpu);
}

Result<> PerfStream::Follow(int pid, perf_event_attr attributes) {
  if (scope_ == Scope::kMachine) return {};
  attributes.inherit = 1;
  for (const int tid : ListThreads(pid)) {
    for (const Ring& ring : rings_) {
      auto event = OpenPerfEvent(attributes, tid, ring.cpu);
      if (!event && event.error().system_error == ESRCH) break;
      // Which counters a CPU has may be unknown until it is online.
      if (!event && std::ranges::count(OnlineCpus(), ring.cpu) == 0) continue;
      if (!event) return Fail(event.error().While(fmt::format("process {}", pid)));
      if (ioctl(event->get(), PERF_EVENT_IOC_SET_OUTPUT, ring.fd.get()) != 0) {
        return FailErrno(errno, "cannot share a perf ring");
      }
      task_events_.push_back(std::move(*event));
    }
  }
  return {};
}

void PerfStream::Drain(const Visit& visit) {
  for (const Ring& ring : rings_) {
    perf_event_mmap_page& page = *ring.page;
    const std::string_view data(reinterpret_cast<const char*>(&page) + page.data_offset,
                                page.data_size);
    const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
    for (std::uint64_t tail = page.data_tail; tail < head;) {
      perf_event_header header;
      const std::size_t start = tail % data.size();
      std::memcpy(&header, data.data() + start, sizeof header);
      std::string_view record = data.substr(start, header.size);
      if (record.size() < header.size) {
        record = wrapped_.assign(record).append(data.substr(0, header.size - record.size()));
      }
      visit(header, record.substr(sizeof header));
      tail += header.size;
      std::atomic_ref(page.data_tail).store(tail, std::memory_order_release);
    }
  }
}

void PerfStream::Stop() {
  for (const Ring& ring : rings_) ioctl(ring.fd.get(), PERF_EVENT_IOC_DISABLE, 0);
  task_events_.clear();
}

void PerfStream::Sweep() {
  std::erase_if(task_events_, [](const UniqueFd& event) {
    pollfd state{.fd = event.get()};
    return poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
  });
}

std::vector<int> PerfStream::descriptors() const {
  std::vector<int> fds;
  fds.reserve(rings_.size());
  for (const Ring& ring : rings_) fds.push_back(ring.fd.get());
  return fds;
}

}  // namespace pilotlight
