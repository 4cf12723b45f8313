#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "profile/batch.h"

namespace pilotlight {

// A batch or names, as they are spooled and as the body of a request.
struct Payload {
  std::string key;    // The Idempotency-Key, by which the server counts it once.
  std::string bytes;  // A message of batch_codec.h, gzipped.
  bool holds_names = false;

  // Under a new, random key.
  static Payload Of(std::string_view message);

  Result<Batch> ToBatch() const;

  // Two payloads that together hold the same, unless this one is too small or unreadable. Their
  // keys follow from this one's, so splitting again after a crash doubles nothing.
  std::optional<std::array<Payload, 2>> Split() const;
};

}  // namespace pilotlight
