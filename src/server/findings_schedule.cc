#include "server/findings_schedule.h"

#include <algorithm>
#include <condition_variable>

#include "base/log.h"

namespace pilotlight {

FindingsSchedule::FindingsSchedule(std::shared_ptr<Queries> queries)
    : queries_(std::move(queries)), thread_(std::bind_front(&FindingsSchedule::Run, this)) {}

void FindingsSchedule::Run(const std::stop_token& stop) {
  constexpr int kRestPerWork = 500;
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  for (;;) {
    const Duration pause = std::clamp<Duration>(kRestPerWork * log_.last_cost(), 1min, 5min);
    if (never.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) return;
    // A request that needs the findings meets the same error, and reports it.
    try {
      const Result<> refreshed =
          queries_->Read(stop, [this](Querier& querier) { return log_.Refresh(querier); });
      if (!refreshed) LogDebug("searching for findings: {}", refreshed.error().message);
    } catch (const std::exception& problem) {
      LogWarning("searching for findings: internal error: {}", problem.what());
    }
  }
}

}  // namespace pilotlight
