#include "daemon/watchdog.h"

#include <unistd.h>

#include "base/log.h"
#include "store/background.h"

namespace pilotlight {

std::jthread ExitIfDamaged(std::function<Result<>()> health, Duration period) {
  constexpr int kMaxFailedChecks = 10;  // Time for the store to repair itself.
  auto check = [health = std::move(health), failed = 0](const std::stop_token&) mutable {
    const Result<> healthy = health();
    failed = !healthy && healthy.error().code == ErrorCode::kDamaged ? failed + 1 : 0;
    if (failed < kMaxFailedChecks) return Result<>();
    LogError("exiting, since the store stays damaged: {}", healthy.error().message);
    _exit(1);  // Closing it might hang, and what it has acknowledged survives a crash.
  };
  return store::Repeat(period, std::move(check));
}

}  // namespace pilotlight
