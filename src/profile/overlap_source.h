#pragma once

#include <memory>

#include "profile/source.h"

namespace pilotlight {

// A service that is captured and also runs an SDK has its CPU time stored twice. This leaves out
// the pushed `cpu` of each service and minute that also has captured `cpu` among the samples a
// query selects, unless its selector names `source`. So a label that only pushed samples have, such
// as a span's id, still finds them.
std::unique_ptr<Source> WithoutDoubleCounting(std::shared_ptr<Source> source);

}  // namespace pilotlight
