#pragma once

#include <map>
#include <set>

#include "runtimes/poll.h"

namespace pilotlight {

// A poll of a second that wants everything, and keeps each type's total.
class FakePoll final : public Poll {
 public:
  Duration elapsed() const override { return 1s; }
  bool saw_start() const override { return false; }
  const Space& space() const override { return space_; }
  bool Wants(std::string_view /*type*/) const override { return true; }
  bool IsOverdue() const override { return false; }
  std::string PeerOf(int /*fd*/) override { return {}; }
  void Add(PolledSample sample) override { totals[sample.type] += sample.value; }
  void CountFailure(std::string_view type, std::string_view /*reason*/) override {
    failed.insert(type);
  }

  std::map<std::string_view, Value> totals;
  std::set<std::string_view> failed;

 private:
  Space space_;
};

}  // namespace pilotlight
