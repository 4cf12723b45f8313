#pragma once

#include <map>
#include <string>

#include "profile/batch.h"

namespace pilotlight {

// The account of batches that will never reach the server, as the measure of lost samples, by
// host, type and hour. It is small, so it can be kept in their place.
class Losses {
 public:
  // Losses that the batch itself reports are carried over.
  void Add(const Batch& lost);

  bool empty() const { return counts_.empty(); }
  Batch ToBatch() const;

  // Whether the batch is one that ToBatch made.
  static bool IsAccount(const Batch& batch);

 private:
  struct Key {
    Time hour;
    std::string host;
    std::string source;
    std::string type;

    auto operator<=>(const Key&) const = default;
  };
  struct Count {
    Time first = Time::max();
    Int128 samples = 0;
  };

  std::map<Key, Count> counts_;
};

}  // namespace pilotlight
