#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace pilotlight {

struct Target {
  enum class Kind {
    kAll,        // Every process that we may profile in our PID namespace.
    kProcesses,  // `pids` with their threads and descendants.
    kCommand,    // Likewise, for one child of ours that is about to exec.
    kCgroup,     // The directory `cgroup`, v1 or v2, and those below it.
  };
  Kind kind = Kind::kAll;
  std::vector<int> pids;
  std::string cgroup;
};

enum class UnwindMode {
  kKernel,  // In the kernel wherever tables are loaded.
  kUser,    // Always from a copy of the stack; no table enters the kernel.
};

struct CaptureOptions {
  Target target;
  // Asked for by name, so one that cannot be had is an error. The first is the default for readers.
  std::vector<std::string> types;
  bool all_types = false;  // Besides those, whatever the machine permits.
  int frequency = 99;
  UnwindMode unwind = UnwindMode::kKernel;
  bool allow_bpf = true;
  bool count_events = false;  // Also keep the totals that `stat` shows.
  std::vector<std::pair<std::string, std::string>> labels;
  bool marks_pods = false;  // See profile/pod_mark.h.

  std::optional<double> overhead_budget;  // A share of the machine; above it we sample less.
  std::uint64_t memory_budget = 256 << 20;
  bool workers_within_budget = false;  // Even if a huge binary then goes without lines.
  std::vector<int> companion_pids;     // Their CPU time counts as ours.

  Duration batch_length = 1s;
  bool outlive_sink_errors = false;  // Count a refused batch as lost, and go on.
  std::string cache_dir;
  std::vector<std::string> added_dirs;  // Where `symbols add` keeps files.
  std::string heap_library;             // The path of our libpilotlight-heap.so, if we have one.
};

}  // namespace pilotlight
