#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>

#include "capture/model/events.h"
#include "capture/sampling/bpf/bpf_object.h"

namespace pilotlight {

// Runs the kernel's sweep over all threads (bpf/sweep.h), and fetches the stacks of those that are
// still blocked. They are read from outside; no thread is stopped or woken.
class ThreadSweep {
 public:
  using Visit = std::function<void(const SampleRecord&, RawSample)>;

  explicit ThreadSweep(BpfLink iterator) : iterator_(std::move(iterator)) {}

  void Run(const Visit& visit);

 private:
  struct Known {
    std::uint64_t process_key = 0;
    std::uint64_t switches = 0;
    std::shared_ptr<RawStack> stack;
    Instant read;
    Instant seen;
  };

  BpfLink iterator_;
  std::unordered_map<int, Known> stacks_;  // By thread, so that each wait is read once.
};

}  // namespace pilotlight
