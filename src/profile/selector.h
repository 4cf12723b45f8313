#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/dictionary.h"

namespace re2 {
class RE2;
}

namespace pilotlight {

// A regular expression in RE2's syntax, which matches in linear time. Cheap to copy.
class Pattern {
 public:
  static Result<Pattern> Compile(std::string_view text);

  bool MatchesAll(std::string_view text) const;
  bool MatchesPart(std::string_view text) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

// One condition on a label. As in Prometheus, a missing label has the empty value, and a pattern
// must match the whole value.
class Matcher {
 public:
  enum class Op { kEqual, kNotEqual, kMatch, kNotMatch };

  static Matcher Equal(std::string_view name, std::string_view value);
  static Matcher NotEqual(std::string_view name, std::string_view value);
  static Result<Matcher> Make(std::string_view name, Op op, std::string_view value);

  bool Matches(std::string_view actual) const;
  std::string ToString() const;

  const std::string& name() const { return name_; }
  Op op() const { return op_; }
  const std::string& value() const { return value_; }

 private:
  std::string name_;
  Op op_ = Op::kEqual;
  std::string value_;
  std::optional<Pattern> pattern_;
};

// Conditions that must all hold: {service_name="api", host=~"web.*"}. None selects everything.
struct Selector {
  std::vector<Matcher> matchers;

  // Prometheus's syntax; the braces may be left out. Errors give the column and an example.
  static Result<Selector> Parse(std::string_view text);

  bool Matches(const Dictionary& dictionary, LabelSetId labels) const;
  bool Mentions(std::string_view label_name) const;
  // Parses back to the same selector.
  std::string ToString() const;
};

}  // namespace pilotlight
