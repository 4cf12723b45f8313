#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtimes/go/reader.h"
#include "runtimes/labels/program_labels.h"
#include "runtimes/process_memory.h"

namespace pilotlight::go {

// The pprof labels of one program's goroutines.
class Labels {
 public:
  // There is no layout if the program sets none.
  Labels(std::optional<GoLayout> layout, const ProcessMemory& memory)
      : layout_(layout), memory_(memory) {}

  // From the output of ReadGoLabels.
  void Decode(std::span<const std::uint64_t> output, ManagedStack& to);
  // Those that g.labels points to.
  decltype(ManagedStack::labels) Of(std::uint64_t set);

 private:
  std::optional<GoLayout> layout_;
  const ProcessMemory& memory_;
  ProgramLabels admitted_;
  std::unique_ptr<ReaderContext> context_;
};

}  // namespace pilotlight::go
