#pragma once

#include <limits>

#include "base/json_writer.h"

namespace pilotlight {

// What the data cannot tell. It is null in JSON.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// A value with its 95% interval.
struct Estimate {
  double value = kUnknown;
  double low = kUnknown;
  double high = kUnknown;

  bool has_interval() const { return low <= high; }
  bool Contains(double truth) const { return low <= truth && truth <= high; }
  // `factor` must not be negative.
  Estimate Times(double factor) const { return {value * factor, low * factor, high * factor}; }
};

void WriteJson(JsonWriter& json, const Estimate& estimate);

// The JSON text of any analysis's result, the same on the command line and over HTTP.
template <class Answer>
std::string ToJson(const Answer& answer) {
  JsonWriter json;
  WriteJson(json, answer);
  return json.Take();
}

}  // namespace pilotlight
