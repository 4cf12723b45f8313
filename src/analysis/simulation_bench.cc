// Prints the rates of the seeded simulations, one "name<TAB>rate" a line, for bench/trust.py.

#include "analysis/testing/simulation.h"

int main() {
  using namespace pilotlight::simulation;
  const auto print = [](std::string_view name, double rate) { fmt::print("{}\t{}\n", name, rate); };
  constexpr int kProfiles = 4000;
  print("coverage: equal samples", Coverage(Samples::kEqual, kProfiles));
  print("coverage: weighted samples", Coverage(Samples::kWeighted, kProfiles));
  print("coverage: bursty samples", Coverage(Samples::kBursty, kProfiles));

  constexpr int kPairs = 1000;
  const auto alarms = [&print](std::string_view name, const Comparison& setup) {
    print(fmt::format("false alarms: {}", name), Compare(setup, kPairs).false_alarm);
  };
  alarms("same build", {});
  alarms("30% more traffic", {.traffic = 1.3});
  alarms("600 samples a side", {.samples = 600});
  alarms("8 functions, 30% more traffic", {.functions = 8, .samples = 3000, .traffic = 1.3});
  alarms("3 runs a side that drift by 5%", {.runs = 3, .drift = 0.05});

  const auto power = [&print](std::string_view name, const Comparison& setup) {
    const Outcome outcome = Compare(setup, kPairs);
    print(fmt::format("found: {}", name), outcome.found);
    print(fmt::format("false alarms: beside {}", name), outcome.false_alarm);
  };
  power("a 15% function 10% slower", {.slowdown = 1.1});
  power("the same, 30% more traffic", {.slowdown = 1.1, .traffic = 1.3});
  power("an 80% function 10% slower", {.first_share = 0.8, .slowdown = 1.1});
  power("a 95% function 20% slower", {.first_share = 0.95, .slowdown = 1.2});
}
