#include "capture/sampling/type_plan.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// What `-t all` stands for.
constexpr auto kCapturedTypes = std::to_array<std::string_view>(
    {"cpu", "offcpu", "runqueue", "lock", "lock_blame", "disk", "alloc", "alloc_objects", "heap",
     "heap_objects", "faults", "rss", "live_heap", "tasks"});

}  // namespace

Result<TypePlan> TypePlan::For(const CaptureOptions& options) {
  TypePlan plan;
  const auto want = [&plan](std::string_view name) {
    if (!plan.Wants(name)) plan.wanted_.emplace_back(name);
  };
  for (const std::string& name : options.types) {
    if (plan.Wants(name)) continue;
    if (name == "wall") {  // Readers derive it from these.
      std::ranges::for_each(std::array{"cpu", "offcpu", "runqueue"}, want);
      continue;
    }
    if (const auto event = FindHardwareEvent(name)) {
      plan.hardware_events_.push_back(*event);
    } else if (std::ranges::count(kCapturedTypes, name) == 0) {
      const std::vector<std::string> names(kCapturedTypes.begin(), kCapturedTypes.end());
      return Fail(
          ErrorCode::kUsage,
          "unknown type '{}'; choose from all, wall, {}, or a hardware event such as cycles or "
          "cache-misses",
          name, JoinText(names, ", "));
    }
    want(name);
    if (name == "lock_blame") want("lock");  // The waiters tell which futexes are locks.
  }
  plan.named_ = plan.wanted_;
  if (options.all_types) std::ranges::for_each(kCapturedTypes, want);
  return plan;
}

bool TypePlan::Wants(std::string_view type) const { return std::ranges::count(wanted_, type) != 0; }

bool TypePlan::WantsAny(std::span<const std::string_view> types) const {
  return std::ranges::any_of(types, [this](std::string_view type) { return Wants(type); });
}

Result<> TypePlan::DropIfFailed(std::span<const std::string_view> types, const Result<>& outcome) {
  if (outcome) return {};
  std::vector<std::string> given_up;
  for (const std::string_view type : types) {
    if (std::ranges::count(named_, type) != 0) {
      return Fail(outcome.error().While(fmt::format("cannot collect {}", type)));
    }
    if (std::erase(wanted_, type) != 0) given_up.emplace_back(type);
  }
  if (!given_up.empty()) {
    LogInfo("not collecting {}: {}", JoinText(given_up, ", "), outcome.error().message);
  }
  return {};
}

Result<> TypePlan::Finalize(std::vector<ProfileType>& collected, const Error& reason) {
  const std::vector<std::string> wanted = wanted_;
  std::vector<std::string_view> missing;
  for (const std::string& name : wanted) {
    if (std::ranges::count(collected, name, &ProfileType::name) == 0) missing.emplace_back(name);
  }
  std::ranges::stable_sort(
      collected, {}, [&](const ProfileType& type) { return std::ranges::find(wanted, type.name); });
  return DropIfFailed(missing, Fail(reason));
}

}  // namespace pilotlight
