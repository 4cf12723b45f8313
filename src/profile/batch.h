#pragma once

#include <cstdint>
#include <vector>

#include "base/hash.h"
#include "base/time.h"
#include "profile/dictionary.h"
#include "profile/type.h"
#include "profile/value.h"

namespace pilotlight {

struct Sample {
  Time time;  // Stores keep it to a millisecond.
  // How long from `time` the sample stands for: zero for an instant, the length of a wait or of a
  // pushed profile. A sum is spread evenly over it.
  // A gauge holds its value throughout, and needs a span unless it is a lone snapshot.
  Duration span{};
  std::uint32_t type = 0;  // Position in Batch::types.
  StackId stack{};
  LabelSetId labels{};
  Value value;

  bool operator==(const Sample&) const = default;
};

// Samples with everything they refer to: a few seconds of a capture, a push, or a whole file.
struct Batch {
  // If set, a sink that has seen this id before ignores the batch, so sending twice is safe.
  Hash128 id;
  // When the origin was watching, whether or not it saw anything. Rates divide by this.
  TimeRange range = TimeRange::None();
  // What was collected, with or without samples; the origin's default comes first.
  std::vector<ProfileType> types;
  Dictionary dictionary;
  std::vector<Sample> samples;  // In any order.

  // The position of the type with this name, which is added if it is new.
  std::uint32_t AddType(const ProfileType& type);
};

}  // namespace pilotlight
