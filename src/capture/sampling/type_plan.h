#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "capture/options.h"
#include "capture/sampling/perf_event.h"
#include "profile/type.h"

namespace pilotlight {

// Which types to collect. One that the machine does not permit is an error if it was asked for by
// name, and otherwise is mentioned once while the others go on.
class TypePlan {
 public:
  // Refuses names that are no types.
  static Result<TypePlan> For(const CaptureOptions& options);

  bool Wants(std::string_view type) const;
  bool WantsAny(std::span<const std::string_view> types) const;
  std::span<const EventKind> hardware_events() const { return hardware_events_; }

  // Takes the outcome of setting up `types`. If it failed, they are given up as above.
  Result<> DropIfFailed(std::span<const std::string_view> types, const Result<>& outcome);
  Result<> DropIfFailed(std::initializer_list<std::string_view> types, const Result<>& outcome) {
    return DropIfFailed(std::span(types.begin(), types.size()), outcome);
  }

  // Gives up, for `reason`, whatever is wanted and not in `collected`, and puts those in the order
  // they were asked for.
  Result<> Finalize(std::vector<ProfileType>& collected, const Error& reason);

 private:
  std::vector<std::string> named_;
  std::vector<std::string> wanted_;
  std::vector<EventKind> hardware_events_;
};

}  // namespace pilotlight
