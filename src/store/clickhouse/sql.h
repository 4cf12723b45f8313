#pragma once

// Literals and names in SQL.

#include <string>
#include <string_view>

#include "base/time.h"

namespace pilotlight::store::clickhouse {

// Any bytes, as a literal or as an identifier.
std::string Quote(std::string_view text);
std::string QuoteName(std::string_view name);
// "['a', 'b']"
template <class Texts>
std::string QuoteArray(const Texts& texts) {
  std::string list;
  for (const auto& text : texts) list += (list.empty() ? "[" : ", ") + Quote(text);
  return list.empty() ? "emptyArrayString()" : list + "]";
}
// A literal that is an Int64 whatever its size.
std::string Number(std::int64_t number);
inline std::string Number(Time time) { return Number(ToNanos(time)); }
inline std::string Number(Duration span) { return Number(span.count()); }
// "(1, 2)"; there must be at least one.
template <class Numbers>
std::string NumberList(Numbers&& numbers) {  // NOLINT(*-missing-std-forward): it may be a view.
  std::string list;
  for (const auto number : numbers) list += (list.empty() ? "(" : ",") + std::to_string(number);
  return list + ")";
}

// The condition that the column `type` is one of these, in a form that the index serves.
template <class Texts>
std::string TypeIn(const Texts& names) {
  std::string list = "''";  // No type has this name.
  for (const auto& name : names) list += ", " + Quote(name);
  return "type IN (" + list + ")";
}
// The condition that the column `time` is in the range.
std::string Within(TimeRange range);
// The value of a row's label; empty if it has none.
std::string LabelValue(std::string_view name);

}  // namespace pilotlight::store::clickhouse
