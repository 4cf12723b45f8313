#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "runtimes/runtime.h"

namespace pilotlight::python {

// The machine code of _PyEval_EvalFrameDefault, whose native frames stand for Python's.
class EvalLoop {
 public:
  // Includes the parts that the compiler has moved away as cold, which have no symbol in a stripped
  // binary. Fails with kUnavailable if the code cannot be read.
  static Result<EvalLoop> Find(const LoadedBinary& binary, const ProcessMemory& memory);

  bool Contains(RuntimeAddress address) const;

 private:
  struct Part {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };

  std::vector<Part> parts_;
};

}  // namespace pilotlight::python
