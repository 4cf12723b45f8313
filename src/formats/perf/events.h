#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

// The types of a perf recording. Each event is a type, weighted by its periods. The default,
// `samples`, counts the first event alone, since different events cannot be added up.
class PerfEvents {
 public:
  explicit PerfEvents(Importer& importer)
      : importer_(importer), samples_(importer.AddType("samples", "count")) {}

  Result<> Add(std::string_view event, std::optional<std::int64_t> period, Sample sample);

 private:
  std::uint32_t Declare(std::string_view event, bool with_periods);

  Importer& importer_;
  std::uint32_t samples_;
  std::map<std::string, std::uint32_t, std::less<>> types_;
  std::string first_event_;
};

}  // namespace pilotlight
