#include "cli/capturing/capture_flags.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/capturing/heap_preload.h"
#include "cli/label_flag.h"
#include "cli/reading/added_symbols.h"
#include "profile/labels.h"
#include "symbols/worker.h"

namespace pilotlight {
namespace {

Result<UnwindMode> ParseUnwindMode(std::string_view text) {
  if (text == "kernel") return UnwindMode::kKernel;
  if (text == "user") return UnwindMode::kUser;
  return Fail(ErrorCode::kUsage, "'{}' is neither kernel nor user", text);
}

Result<std::uint64_t> ParseMemoryBudget(std::string_view text) {
  constexpr std::uint64_t kSmallest = 32 << 20;
  ASSIGN_OR_RETURN(const std::uint64_t bytes, ParseBytes(text));
  if (bytes < kSmallest)
    return Fail(ErrorCode::kUsage, "{} is too little; give 32MB or more", text);
  return bytes;
}

Result<double> ParseOverheadBudget(std::string_view text) {
  ASSIGN_OR_RETURN(const double share, ParseShare(text));
  if (share == 0) return Fail(ErrorCode::kUsage, "nothing can be sampled for free; try 0.1%");
  return share;
}

}  // namespace

void DeclarePids(Flags& flags, std::string help, std::vector<int>& pids) {
  const auto add_pids = [&pids](const std::string& list) -> Result<> {
    for (std::string_view rest = list;;) {
      const int pid = ParseNumber<int>(TakeUntil(rest, ',')).value_or(0);
      if (pid <= 0) return Fail(ErrorCode::kUsage, "'{}' is not a process id; see 'pgrep'", list);
      pids.push_back(pid);
      if (rest.empty()) return {};
    }
  };
  Flags::Flag& flag = flags.Add("-p,--pid", "PID,...", std::move(help), add_pids);
  flag.many = true;
  flag.choice = "target";
}

void TargetFlags::Declare(Flags& flags) {
  DeclarePids(flags, "These processes, with their threads and children", pids_);
  flags.Add("--cgroup", "PATH", "The processes in this cgroup's directory and below", cgroup_)
      .choice = "target";
  flags.AddSwitch("-a,--all", "Every process that you may profile in this PID namespace", all_)
      .choice = "target";
}

void TargetFlags::DeclareCommand(Flags& flags) {
  flags.Add("CMD", "", "After --: a command to run, with its children", command_);
}

Result<Target> TargetFlags::Resolve() const {
  if (all_ + !pids_.empty() + !cgroup_.empty() + !command_.empty() > 1) {
    return Fail(ErrorCode::kUsage,
                "there is more than one target; give -p, --cgroup, -a or a command");
  }
  if (!command_.empty()) return Target{Target::Kind::kCommand};
  if (!pids_.empty()) return Target{Target::Kind::kProcesses, pids_};
  if (cgroup_.empty()) return Target{};
  // /proc/PID/cgroup and systemd name a cgroup without its mount point.
  for (const std::string_view mount : {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"}) {
    const std::string path = fmt::format("{}{}", mount, cgroup_);
    if (access((path + "/cgroup.procs").c_str(), F_OK) == 0) {
      return Target{.kind = Target::Kind::kCgroup, .cgroup = path};
    }
  }
  return Target{.kind = Target::Kind::kCgroup, .cgroup = cgroup_};
}

CaptureFlags::CaptureFlags(Use use) : use_(use) {
  options_.cache_dir = DefaultCacheDir();
  if (use == Use::kOnce) return;
  options_.overhead_budget = 0.01;
  options_.workers_within_budget = true;
  options_.batch_length = 5s;
  options_.outlive_sink_errors = true;
}

void CaptureFlags::Declare(Flags& flags) {
  const bool always_on = use_ == Use::kAlwaysOn;
  const auto add_types = [this](const std::string& list) -> Result<> {
    for (const std::string_view name : SplitText(list, ',')) {
      options_.all_types |= name == "all";
      if (name != "all") options_.types.emplace_back(name);
    }
    return {};
  };
  Flags::Flag& types = flags.Add(
      "-t,--type", "TYPE,...",
      fmt::format("What to collect, or all; by default {}", always_on ? "all" : "cpu"), add_types);
  types.many = true;
  types.words = "all cpu offcpu runqueue wall lock lock_blame disk alloc heap faults";
  flags.AddNumber("-F,--frequency", "HZ", "Samples a second on each CPU; by default 99",
                  options_.frequency, 1, 10'000);
  DeclareLabelFlag(flags, {labels::kTid, labels::kThread},
                   [this](std::string name, std::string value) {
                     options_.labels.emplace_back(std::move(name), std::move(value));
                   });
  flags
      .AddParsed("--unwind", "WHERE", "kernel (the default), or user: no tables enter the kernel",
                 options_.unwind, ParseUnwindMode)
      .words = "kernel user";
  flags.AddSwitch("--no-bpf", "Use plain perf events even where BPF is permitted", no_bpf_);
  flags.AddParsed("--overhead-budget", "SHARE",
                  fmt::format("Sample less above this share of the machine; by default {}",
                              always_on ? "1%" : "none"),
                  options_.overhead_budget, ParseOverheadBudget);
  flags.Add("--memory-budget", "SIZE", "For capture, its BPF maps and workers; by default 256MB",
            [this](const std::string& text) -> Result<> {
              ASSIGN_OR_RETURN(options_.memory_budget, ParseMemoryBudget(text));
              options_.workers_within_budget = true;
              return {};
            });
  flags.Add("--cache-dir", "DIR", "Where unwind tables and name indexes are kept; '' for nowhere",
            options_.cache_dir);
}

CaptureOptions CaptureFlags::Resolve(Target target) const {
  CaptureOptions options = options_;
  options.target = std::move(target);
  options.heap_library = FindHeapLibrary();
  options.added_dirs = AddedSymbolDirectories("");
  options.allow_bpf = !no_bpf_;
  if (options.types.empty()) {
    options.all_types |= use_ == Use::kAlwaysOn;
    options.types = {"cpu"};
  }
  return options;
}

}  // namespace pilotlight
