#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "capture/sampling/bpf/waits/thread_reader.h"
#include "capture/sampling/bpf/waits/wait_sample_builder.h"

namespace pilotlight {

// The types of two samples that serve `lock_blame`, and are never stored as they are.
inline constexpr std::string_view kHolderType = "[holder]";    // By ThreadReader::SampleRunning.
inline constexpr std::string_view kReleaseType = "[release]";  // A thread woke a lock's waiter.

// The event source of waits. While it follows switches it yields their samples itself.
class WaitSource {
 public:
  virtual ~WaitSource() = default;

  virtual WaitTypes wait_types() const = 0;
  virtual ThreadReader& reader() = 0;

  virtual bool follows_switches() const = 0;
  // Attaches the scheduler's hooks.
  virtual void FollowSwitches() = 0;
  // Reports the waits under way that began before `swept_before`, and detaches the hooks.
  virtual void LeaveSwitches(Instant swept_before) = 0;
  // While it does not follow switches: attaches or detaches the one hook that sees releases.
  virtual void FollowReleases(bool follows) = 0;

  // What the hooks have counted so far: switches, and waits that may be for a lock.
  virtual std::span<const std::uint64_t> SwitchesByCpu() = 0;
  virtual std::uint64_t LockWaits() const = 0;
};

}  // namespace pilotlight
