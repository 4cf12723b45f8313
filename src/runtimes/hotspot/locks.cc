#include "runtimes/hotspot/locks.h"

#include <fmt/core.h>

#include <ranges>
#include <vector>

#include "runtimes/hotspot/methods.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::string_view kLocksPackage = "java.util.concurrent.locks.";
constexpr std::string_view kPark = "jdk.internal.misc.Unsafe.park";
constexpr std::size_t kMaxNames = 200;  // Each is a series in the store.

// Whether it is among the functions below LockSupport, for either kind of thread.
bool IsParking(std::string_view function) {
  return function.starts_with("jdk.internal.") ||
         function.starts_with("java.lang.VirtualThread.") ||
         function.ends_with(".parkVirtualThread");
}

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

// Innermost first.
void AddFunctions(const ManagedFrame* frame, std::vector<std::string_view>& functions) {
  if (frame == nullptr || frame->library != kJavaLibrary) return;
  for (const LineText& line : std::views::reverse(frame->lines)) {
    functions.emplace_back(line.function);
  }
}

}  // namespace

std::string LockNamer::Name(std::span<const Placement> frames, bool enters_monitor) {
  std::vector<std::string_view> functions;
  for (const Placement& placement : frames) {
    AddFunctions(placement.frame.get(), functions);
    if (!functions.empty() && (enters_monitor || functions.front() != kPark)) break;
  }
  if (!enters_monitor && (functions.empty() || functions.front() != kPark)) return {};
  return NameByCallers(functions, enters_monitor);
}

std::string LockNamer::NameForTask(std::span<const std::shared_ptr<const ManagedFrame>> frames,
                                   bool enters_monitor) {
  std::vector<std::string_view> functions;
  for (const auto& frame : frames) AddFunctions(frame.get(), functions);
  return NameByCallers(functions, enters_monitor);
}

std::string LockNamer::NameByCallers(std::span<const std::string_view> functions,
                                     bool enters_monitor) {
  if (enters_monitor) return functions.empty() ? "monitor" : Bounded("monitor", functions.front());
  std::string_view kind;
  for (const std::string_view function : functions | std::views::drop_while(IsParking)) {
    if (!function.starts_with(kLocksPackage)) return kind.empty() ? "" : Bounded(kind, function);
    kind = KindOf(function.substr(kLocksPackage.size()));
  }
  return std::string(kind);
}

std::string LockNamer::Bounded(std::string_view kind, std::string_view method) {
  std::string name = fmt::format("{} in {}", kind, method);
  if (names_.size() < kMaxNames) names_.insert(name);
  return names_.contains(name) ? name : std::string(kind);
}

}  // namespace pilotlight::hotspot
