#pragma once

// libFuzzer's entry for a *_fuzz.cc file, which lists its targets in FuzzTargets().
// PILOTLIGHT_FUZZ_TARGET names the one to run; see tools/fuzz.py.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace pilotlight::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  std::vector<std::string> seeds;  // Good inputs to start from.
};

std::vector<Target> FuzzTargets();

inline void Require(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", place.file_name(), place.line());
  std::abort();
}

inline const Target& ChosenTarget() {
  static const Target chosen = [] {
    const char* name = std::getenv("PILOTLIGHT_FUZZ_TARGET");
    const std::vector<Target> all = FuzzTargets();
    const auto found = std::ranges::find(all, name == nullptr ? "" : name, &Target::name);
    Require(found != all.end());
    return *found;
  }();
  return chosen;
}

}  // namespace pilotlight::fuzz

// NOLINTBEGIN(misc-definitions-in-headers): a fuzzer has only one file that includes this.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* corpus = std::getenv("PILOTLIGHT_FUZZ_CORPUS");
  if (corpus == nullptr) return 0;
  for (int number = 0; const std::string& seed : pilotlight::fuzz::ChosenTarget().seeds) {
    std::ofstream(corpus + ("/seed-" + std::to_string(++number))) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pilotlight::fuzz::ChosenTarget().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(misc-definitions-in-headers)
