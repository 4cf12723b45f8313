#pragma once

#include <memory>
#include <thread>

#include "reports/findings/log.h"
#include "server/queries.h"

namespace pilotlight {

// Keeps a server's findings up to date: every minute, or less often where a search is costly.
class FindingsSchedule {
 public:
  explicit FindingsSchedule(std::shared_ptr<Queries> queries);

  FindingLog& log() { return log_; }

 private:
  void Run(const std::stop_token& stop);

  const std::shared_ptr<Queries> queries_;
  FindingLog log_;
  std::jthread thread_;
};

}  // namespace pilotlight
