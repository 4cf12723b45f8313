#pragma once

#include <algorithm>

#include "profile/selector.h"

namespace pilotlight {

// With `name` equal to `value`, in place of any other condition on that label.
inline Selector WithLabel(Selector selector, std::string_view name, std::string_view value) {
  std::erase_if(selector.matchers, [&](const Matcher& each) { return each.name() == name; });
  selector.matchers.push_back(Matcher::Equal(name, value));
  return selector;
}

}  // namespace pilotlight
