#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/batch.h"
#include "profile/profile.h"

namespace pilotlight {

// What intervals depend on, but pprof and OTLP have no field for: that samples weigh differently,
// and that they come in bursts. It travels in numeric labels of ours, which other tools can ignore.
class SampleDetail {
 public:
  // Only those that the row needs.
  static std::vector<std::pair<std::string_view, std::int64_t>> LabelsOf(const Profile& profile,
                                                                         const Profile::Row& row);

  static bool IsLabel(std::string_view name);
  void Read(std::string_view name, std::int64_t number);
  // `sample` stands for its whole profile, and has the variance of equal samples.
  Sample Apply(Sample sample) const;

 private:
  std::int64_t variance_percent_ = 0;
  Duration offset_{};
  Duration span_{};
};

}  // namespace pilotlight
