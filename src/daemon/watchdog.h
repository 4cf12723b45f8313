#pragma once

#include <functional>
#include <thread>

#include "base/result.h"
#include "base/time.h"

namespace pilotlight {

// Asks `health` once a `period`, until the thread is stopped. If it is kDamaged ten times in a row,
// the process exits with status 1. A restart would not help a full disk or an absent ClickHouse.
std::jthread ExitIfDamaged(std::function<Result<>()> health, Duration period = 1s);

}  // namespace pilotlight
