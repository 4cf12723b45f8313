#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

// Says what is taking long, and for how long, on one line of standard error. It shows only on a
// terminal, in the foreground, and once the work has lasted half a second. For the main thread.
namespace pilotlight {

// Replaces the activity before it. With a `length`, there is a bar.
void ShowProgress(std::string_view activity, std::optional<Duration> length = {});

// Removes the line. Printing a result does so too.
void EndProgress();

}  // namespace pilotlight
