#include "formats/perf/events.h"

namespace pilotlight {

Result<> PerfEvents::Add(std::string_view event, std::optional<std::int64_t> period,
                         Sample sample) {
  auto known = types_.find(event);
  if (known == types_.end())
    known = types_.emplace(event, Declare(event, period.has_value())).first;
  if (event == first_event_) {
    sample.type = samples_;
    sample.value = Value::Ticks(1, 1);
    RETURN_IF_ERROR(importer_.Add(sample));
  }
  if (known->second == samples_) return importer_.status();
  sample.type = known->second;
  sample.value = Value::Sampled(period.value_or(1));
  return importer_.Add(sample);
}

std::uint32_t PerfEvents::Declare(std::string_view event, bool with_periods) {
  if (types_.empty()) {
    first_event_ = event;
    if (event.empty()) return samples_;
  } else {
    importer_.Note(fmt::format(
        "it has several events, and `samples` counts only the first, {}; choose another with -t",
        first_event_));
  }
  const bool is_clock = event.starts_with("cpu-clock") || event.starts_with("task-clock");
  return importer_.AddType(event.empty() ? "event" : event,
                           is_clock && with_periods ? "nanoseconds" : "count");
}

}  // namespace pilotlight
