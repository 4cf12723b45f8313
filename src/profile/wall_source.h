#pragma once

#include <memory>
#include <string_view>

#include "profile/source.h"

namespace pilotlight {

// The label that tells the parts of `wall` apart: "running", "runnable" or "blocked".
inline constexpr std::string_view kStateLabel = "state";

// Adds the type `wall` to a source that has `offcpu`: cpu, runqueue and offcpu together. It is
// derived on each query and never stored. What was pushed or imported as `wall` is added to it.
// Wrapping twice does no harm.
std::unique_ptr<Source> WithWallTime(std::shared_ptr<Source> source);

}  // namespace pilotlight
