#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

// What the rows of a table are: --by.
struct Grouping {
  enum class Kind {
    kFunction,
    kLine,
    kFile,
    kLibrary,
    kCaller,  // The user's own functions, each with the libraries and kernel below it.
    kLabel,
  };
  Kind kind = Kind::kFunction;
  std::string label;  // For kLabel.

  // "function", "line", "file", "library", "caller" or "label:NAME".
  static Result<Grouping> Parse(std::string_view text);
  std::string ToString() const;
};

}  // namespace pilotlight
