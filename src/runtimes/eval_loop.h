#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "runtimes/runtime.h"

namespace pilotlight {

// The machine code of an interpreter's evaluation loop, whose native frames stand for the script's.
class EvalLoop {
 public:
  // Includes the parts that the compiler has moved away as cold, which have no symbol in a stripped
  // binary. Fails with kUnavailable if the code cannot be read.
  static Result<EvalLoop> Find(const LoadedBinary& binary, std::string_view symbol,
                               const ProcessMemory& memory);
  // The same, by any address in its main part. Empty if that is in no such function.
  static EvalLoop Around(RuntimeAddress address, const Space& space, const ProcessMemory& memory);

  bool empty() const { return parts_.empty(); }
  bool Contains(RuntimeAddress address) const;

 private:
  struct Part {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };

  static EvalLoop WithColdParts(const Image& image, std::uint64_t bias, Image::RuntimeSymbol main,
                                const ProcessMemory& memory);

  std::vector<Part> parts_;
};

}  // namespace pilotlight
