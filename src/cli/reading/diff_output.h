#pragma once

#include <optional>

#include "analysis/diff/diff.h"
#include "base/flags.h"
#include "terminal/terminal.h"

namespace pilotlight {

// What `diff` and `compare` do with their result: text or Markdown, and the gates.
struct DiffOutput {
  std::optional<double> fail_overall;
  std::size_t rows = 20;
  bool markdown = false;

  void Declare(Flags& flags);
  void Print(Terminal& terminal, const Diff& diff) const;
  // The exit status.
  Result<int> ApplyGates(const Diff& diff, std::optional<double> fail_above) const;
};

}  // namespace pilotlight
