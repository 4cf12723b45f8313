// libFuzzer's entry for every reader. PILOTLIGHT_FUZZ_TARGET names one; see tools/fuzz.py.

#include <cstdint>
#include <cstdlib>

#include "formats/testing/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pilotlight;
  static const char* const name = std::getenv("PILOTLIGHT_FUZZ_TARGET");
  static const FuzzTarget* const target =
      std::ranges::find(kFuzzTargets, name == nullptr ? "any" : name, &FuzzTarget::name);
  if (target == kFuzzTargets.end()) std::abort();
  if (!Exercise(*target, {reinterpret_cast<const char*>(data), size})) std::abort();
  return 0;
}
