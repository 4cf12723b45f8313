#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/quality.h"

namespace pilotlight {

// What the profiler noted about the captures behind a profile. Times are in nanoseconds.
struct CaptureFacts {
  struct RuntimeSamples {  // See measures::kRuntimeSamples.
    std::string runtime;
    std::string outcome;
    double samples = 0;
  };

  struct PollFailure {  // See measures::kPollFailures.
    std::string service;
    std::string runtime;
    std::string reason;
  };

  bool captured = false;           // By Pilotlight, whose stacks say when they are cut.
  std::vector<std::string> types;  // All that were collected.
  std::vector<RuntimeSamples> runtimes;
  std::vector<PollFailure> poll_failures;  // Of the profile's type.
  std::optional<std::uint64_t> lost_samples;
  std::string main_loss;      // The reason for most of them; see measures::kLostSamples.
  double observed_share = 1;  // Of the range without the downtime.
  double downtime = 0;        // Within the profile's range.
  std::optional<double> overhead;
  std::optional<double> machine_time;
  std::optional<double> thinned_time;
  std::optional<double> unwatched_time;  // Only for the types that come from switches.
  // These are set only where they cover the same work as `sampled_cpu`, which is unfiltered.
  std::optional<Value> sampled_cpu;
  std::optional<double> elapsed;
  std::optional<double> kernel_cpu;
  std::optional<double> task_clock;
};

// How far a profile can be trusted.
struct Check {
  struct Warning {
    std::string kind;  // Fixed for scripts; docs/reading.md lists them.
    std::string message;
    std::string remedy;
  };
  struct UnnamedBinary {
    std::string path;
    std::string build_id;
    double share = 0;  // Of the profile, what its nameless code used or asked the system for.
  };

  ProfileType type;
  Quality quality;
  double overhead_share = kUnknown;    // Of the machine's CPU time.
  double running_share = kUnknown;     // CPU time over elapsed time; above 1 with several threads.
  double sampled_share = kUnknown;     // Sampled CPU time over the kernel's count.
  std::vector<UnnamedBinary> unnamed;  // Largest first.
  std::vector<Warning> warnings;
  std::vector<std::string> notes;
};

Check CheckProfile(const Profile& profile, const CaptureFacts& facts = {});

}  // namespace pilotlight
