#include "runtimes/hotspot/locks.h"

#include <fmt/core.h>

#include <ranges>

#include "runtimes/hotspot/methods.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::string_view kLocksPackage = "java.util.concurrent.locks.";
constexpr std::size_t kMaxNames = 200;  // Each is a series in the store.

// The kind of lock that a program wants when it calls this function of that package. Latches,
// semaphores and conditions use the same queues, but enter them by other functions.
std::string_view KindOf(std::string_view function) {
  const std::size_t dot = function.rfind('.');
  const std::string_view type = function.substr(0, function.find_first_of("$."));
  const std::string_view method = function.substr(dot + 1);
  if (type == "ReentrantLock" || type == "ReentrantReadWriteLock" || type == "StampedLock") {
    return type;
  }
  const bool is_exclusive =
      method == "acquire" || method == "acquireInterruptibly" || method == "tryAcquireNanos";
  return type.starts_with("AbstractQueued") && is_exclusive ? type : "";
}

}  // namespace

std::string LockNamer::Name(std::span<const Placement> frames, bool enters_monitor) {
  bool is_parked = false;
  std::string_view kind;
  for (const Placement& placement : frames) {
    if (!placement.frame || placement.frame->library != kJavaLibrary) continue;
    for (const LineText& line : std::views::reverse(placement.frame->lines)) {
      const std::string_view function = line.function;
      if (enters_monitor) return Bounded("monitor", function);
      if (!is_parked) {
        is_parked = function == "jdk.internal.misc.Unsafe.park";
        if (!is_parked) return {};
      } else if (function.starts_with(kLocksPackage)) {
        kind = KindOf(function.substr(kLocksPackage.size()));
      } else {
        return kind.empty() ? "" : Bounded(kind, function);
      }
    }
  }
  return std::string(enters_monitor ? "monitor" : kind);
}

std::string LockNamer::Bounded(std::string_view kind, std::string_view method) {
  std::string name = fmt::format("{} in {}", kind, method);
  if (names_.size() < kMaxNames) names_.insert(name);
  return names_.contains(name) ? name : std::string(kind);
}

}  // namespace pilotlight::hotspot
