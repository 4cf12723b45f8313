#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formats/read.h"

// Gives what Pyroscope's clients push our types, and keeps the ids that Grafana knows them by.
namespace pilotlight::pyroscope {

// What the form's sample_type_config says of each sample type.
struct TypeConfig {
  std::string display_name;
  bool is_average = false;
};
using TypeConfigs = std::map<std::string, TypeConfig, std::less<>>;

// The `__name__` of a pprof profile that comes without one.
std::string GuessName(const Batch& batch, const TypeConfigs& configs);

// For a pprof profile with this `__name__`.
void AdoptPprofTypes(Imported& imported, std::string_view name);

void AdoptJfrTypes(Batch& batch);

// Splits "api.alloc_space" into the service, which is left in `app`, and the type. A name without a
// known ending is all service, and its type is "cpu".
std::string_view TakeTypeEnding(std::string& app);

// For folded text and speedscope, whose type is told by `ending`. Counts of a clock are `tick`s.
Result<> AdoptTextType(Batch& batch, std::string_view ending, Duration tick);

}  // namespace pilotlight::pyroscope
