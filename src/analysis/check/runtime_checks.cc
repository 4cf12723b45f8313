#include "analysis/check/runtime_checks.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/units.h"
#include "base/text.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

// A stray script on a busy host is no reason to doubt its profile.
constexpr double kMinShare = 0.01;
constexpr double kUnreadLimit = 0.05;
constexpr double kMinUnread = 50;  // A process's first samples come before we know its runtime.

struct BlindSpot {
  std::string_view runtime;  // How its name starts.
  std::string_view kind;
  std::string_view message;
  std::string_view remedy;
  bool sees_allocations = false;
};

constexpr std::string_view kHeap = "managed_heap";
constexpr std::string_view kCollected =
    "keeps its objects in a garbage-collected heap, so only its native allocations are seen";

constexpr auto kBlindSpots = std::to_array<BlindSpot>({
    {"HotSpot", kHeap,
     "keeps its objects in a garbage-collected heap, so `heap` has only its native memory",
     "see -t live_heap for the size of that heap, and -t alloc for what fills it",
     /*sees_allocations=*/true},
    {"V8", kHeap, kCollected, "push heap profiles with Pyroscope's Node SDK"},
    {"Node", kHeap, kCollected, "push heap profiles with Pyroscope's Node SDK"},
});

void ReportBlindSpots(const std::string& runtime, const CaptureFacts& facts, Check& check) {
  for (const BlindSpot& spot : kBlindSpots) {
    if (!runtime.starts_with(spot.runtime)) continue;
    const std::string message = fmt::format("{} {}", runtime, spot.message);
    const auto concerns = [&spot](std::string_view type) {
      return type.starts_with("heap") || (type.starts_with("alloc") && !spot.sees_allocations);
    };
    if (concerns(check.type.name)) {
      check.warnings.push_back({std::string(spot.kind), message, std::string(spot.remedy)});
    } else if (std::ranges::any_of(facts.types, concerns)) {
      check.notes.push_back(fmt::format("{}; {}", message, spot.remedy));
    }
  }
}

}  // namespace

void CheckRuntimes(const CaptureFacts& facts, Check& check) {
  std::map<std::string, std::map<std::string, double>> runtimes;
  for (const auto& [runtime, outcome, samples] : facts.runtimes) {
    runtimes[runtime][outcome] += samples;
  }
  const double least = kMinShare * static_cast<double>(check.quality.samples.value_or(0));
  for (const auto& [runtime, outcomes] : runtimes) {
    double total = 0;
    for (const auto& [outcome, samples] : outcomes) total += samples;
    if (total < least) continue;
    for (const auto& [outcome, samples] : outcomes) {
      if (outcome == measures::kRuntimeRead) continue;
      if (outcome != measures::kRuntimeUnread) {
        check.warnings.push_back(
            {"unknown_runtime", fmt::format("{} shows only native frames: {}", runtime, outcome),
             "use a version that docs/runtimes.md lists, or have it write a perf map"});
      } else if (samples >= std::max(kUnreadLimit * total, kMinUnread)) {
        check.warnings.push_back(
            {"unread_runtime",
             fmt::format("{} of the samples of {} lack some of its own frames, since its memory "
                         "had changed or could not be read",
                         FormatShare(samples / total), runtime),
             "record as root and for longer; totals of its functions are too low meanwhile"});
      }
    }
    ReportBlindSpots(runtime, facts, check);
  }
  for (const auto& [service, runtime, reason] : facts.poll_failures) {
    std::string_view remedy = reason;
    const std::string_view cause = TakeUntil(remedy, ';');
    check.warnings.push_back(
        {"unread_type",
         fmt::format("{} of {} ({}) cannot be read: {}", check.type.name, service, runtime, cause),
         std::string(remedy.empty() ? "use a version that docs/runtimes.md lists" : Trim(remedy))});
  }
}

}  // namespace pilotlight
