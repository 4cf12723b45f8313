#include "analysis/estimate.h"

namespace pilotlight {

void WriteJson(JsonWriter& json, const Estimate& estimate) {
  json.BeginObject().Field("value", estimate.value);
  json.Field("low", estimate.low).Field("high", estimate.high).EndObject();
}

}  // namespace pilotlight
