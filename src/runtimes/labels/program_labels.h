#pragma once

#include <set>
#include <string>
#include <string_view>

#include "runtimes/managed_stack.h"

namespace pilotlight {

// Admits the labels that one process gives its own samples. They can hold any bytes, and must not
// pass for those that capture sets.
class ProgramLabels {
 public:
  // A process that makes up names as it goes gets only its first ones.
  static constexpr std::size_t kMaxNames = 64;

  // A name is changed until a selector can spell it, and one of ours gets the prefix "exported_".
  void Add(std::string_view key, std::string_view value, ManagedStack& to);

 private:
  std::set<std::string> names_;
};

}  // namespace pilotlight
