#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/monotonic.h"

namespace pilotlight {

// Bounds a label's values, since each is a series in the store. Those that come first in an hour
// are admitted.
class LabelLimit {
 public:
  // One service cannot use up the others' share.
  LabelLimit(std::size_t per_service, std::size_t in_all)
      : per_service_(per_service), in_all_(in_all) {}

  bool Admits(std::string_view service, std::string_view value, Instant now) {
    if (now - since_ > 1h) {
      values_.clear();
      count_ = 0;
      since_ = now;
    }
    auto& values = values_[std::string(service)];
    if (values.size() < per_service_ && count_ < in_all_ && values.emplace(value).second) ++count_;
    return values.contains(value);
  }

 private:
  std::size_t per_service_;
  std::size_t in_all_;
  std::size_t count_ = 0;
  Instant since_;
  std::map<std::string, std::set<std::string, std::less<>>> values_;
};

}  // namespace pilotlight
