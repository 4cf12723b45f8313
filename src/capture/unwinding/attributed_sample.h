#pragma once

#include <memory>

#include "capture/model/events.h"
#include "capture/process/process_table.h"

namespace pilotlight {

// A sample with its process, and that process's mappings as they were when it was taken.
struct AttributedSample {
  RawSample raw;
  std::shared_ptr<Process> process;
  std::shared_ptr<const Space> space;
  std::uint64_t space_version = 0;
};

}  // namespace pilotlight
