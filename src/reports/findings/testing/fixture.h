#pragma once

#include "analysis/testing/simulation.h"
#include "query/testing/scenario.h"
#include "reports/findings/findings.h"

namespace pilotlight {

class FindingsFixture : public testing::Test {
 protected:
  // A service that takes `per_tick` samples of each function in every 100 ms.
  void Serve(Duration from, Duration to, const std::map<std::string, double>& per_tick,
             Scenario::Labels labels) {
    for (Duration at = from; at < to; at += 100ms) {
      for (const auto& [name, mean] : per_tick) {
        data_.Cpu("main;" + name, std::poisson_distribution<int>(mean)(random_), at, labels);
      }
    }
  }

  std::vector<Finding> Found() { return Must(QueryFindings(data_.querier(), {})).findings; }
  Finding Only(Finding::Kind kind) {
    const Findings all = Must(QueryFindings(data_.querier(), {}));
    if (all.findings.size() != 1 || all.findings[0].kind != kind) {
      std::string found = fmt::format("{} findings", all.findings.size());
      for (const Finding& finding : all.findings) found += "\n" + finding.summary;
      throw std::runtime_error(found);
    }
    return all.findings[0];
  }

  Scenario data_{60s};
  simulation::Random random_{1};
  const std::map<std::string, double> steady_{
      {"parse", 1}, {"render", 1}, {"hash", 0.5}, {"send", 0.5}};
};

}  // namespace pilotlight
