#pragma once

#include <map>
#include <string>
#include <string_view>

#include "profile/batch.h"

namespace pilotlight {

// Counts the samples of dropped batches by host, type, reason and hour. The counts are small, so
// they can be kept and sent in place of the batches.
class LostSamples {
 public:
  // Lost samples that the batch itself reports are carried over, with their own reasons.
  void Add(const Batch& dropped, std::string_view reason);

  bool empty() const { return counts_.empty(); }
  Batch ToBatch() const;

  // Whether the batch is one that ToBatch made.
  static bool IsReport(const Batch& batch);

 private:
  struct Key {
    Time hour;
    std::string host;
    std::string source;
    std::string type;
    std::string reason;

    auto operator<=>(const Key&) const = default;
  };
  struct Count {
    Time first = Time::max();
    Int128 samples = 0;
  };

  std::map<Key, Count> counts_;
};

}  // namespace pilotlight
