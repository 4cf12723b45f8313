#include "profile/selector.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace pilotlight {
namespace {

// By Matcher::Op.
constexpr std::array<std::string_view, 4> kOperators{"=", "!=", "=~", "!~"};

bool IsNameCharacter(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' ||
         character == '.';
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Result<Selector> Parse() {
    Selector selector;
    const bool braces = Accept("{");
    while (!AtEnd() && !rest_.starts_with('}')) {
      ASSIGN_OR_RETURN(Matcher matcher, ParseMatcher());
      selector.matchers.push_back(std::move(matcher));
      if (!Accept(",")) break;
    }
    if (braces && !Accept("}")) return Expected("',' or '}'");
    if (!AtEnd()) return Expected(braces ? "nothing after '}'" : "','");
    return selector;
  }

 private:
  Result<Matcher> ParseMatcher() {
    ASSIGN_OR_RETURN(const std::string name, ParseName());
    // The two-character operators first, since "=" begins one of them.
    for (int op = kOperators.size() - 1; op >= 0; --op) {
      if (!Accept(kOperators[op])) continue;
      ASSIGN_OR_RETURN(const std::string value, ParseQuoted());
      return Matcher::Make(name, static_cast<Matcher::Op>(op), value);
    }
    return Expected("=, !=, =~ or !~");
  }

  Result<std::string> ParseName() {
    if (AtQuote()) return ParseQuoted();
    std::string name(rest_.begin(), std::ranges::find_if_not(rest_, IsNameCharacter));
    if (name.empty()) return Expected("a label's name");
    rest_.remove_prefix(name.size());
    return name;
  }

  Result<std::string> ParseQuoted() {
    if (!AtQuote()) return Expected("a value in quotes");
    const char quote = Next();
    std::string value;
    while (!rest_.empty()) {
      const char character = Next();
      if (character == quote) return value;
      if (character == '\\' && quote != '`' && !rest_.empty()) {
        value += Unescape(Next());
      } else {
        value += character;
      }
    }
    return Expected("a closing quote");
  }

  // Other escapes are kept whole, so that "\d+" and "a\.b" work as patterns.
  static std::string Unescape(char character) {
    if (character == 'n') return "\n";
    if (character == 't') return "\t";
    if (character == '\\' || character == '"' || character == '\'') return {character};
    return {'\\', character};
  }

  char Next() {
    const char character = rest_.front();
    rest_.remove_prefix(1);
    return character;
  }
  bool AtEnd() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }
  bool AtQuote() { return !AtEnd() && std::string_view("\"'`").contains(rest_.front()); }
  bool Accept(std::string_view token) {
    if (AtEnd() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  std::unexpected<Error> Expected(std::string_view what) const {
    return Fail(ErrorCode::kUsage,
                "bad selector '{}': expected {} at column {}; write it like "
                "'{{service_name=\"api\", host=~\"web.*\"}}'",
                text_, what, text_.size() - rest_.size() + 1);
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Result<Pattern> Pattern::Compile(std::string_view text) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_dot_nl(true);
  Pattern pattern;
  pattern.compiled_ = std::make_shared<const RE2>(text, options);
  if (!pattern.compiled_->ok()) {
    return Fail(
        ErrorCode::kUsage,
        "bad regular expression '{}': {}; put \\ before a character that is meant literally", text,
        pattern.compiled_->error());
  }
  return pattern;
}

const std::string& Pattern::text() const { return compiled_->pattern(); }

bool Pattern::MatchesAll(std::string_view text) const { return RE2::FullMatch(text, *compiled_); }

bool Pattern::MatchesPart(std::string_view text) const {
  return RE2::PartialMatch(text, *compiled_);
}

Matcher Matcher::Equal(std::string_view name, std::string_view value) {
  return *Make(name, Op::kEqual, value);
}

Matcher Matcher::NotEqual(std::string_view name, std::string_view value) {
  return *Make(name, Op::kNotEqual, value);
}

Result<Matcher> Matcher::Make(std::string_view name, Op op, std::string_view value) {
  Matcher matcher;
  matcher.name_ = name;
  matcher.op_ = op;
  matcher.value_ = value;
  if (op == Op::kMatch || op == Op::kNotMatch) {
    ASSIGN_OR_RETURN(matcher.pattern_, Pattern::Compile(value));
  }
  return matcher;
}

bool Matcher::Matches(std::string_view actual) const {
  const bool same = pattern_ ? pattern_->MatchesAll(actual) : actual == value_;
  return same == (op_ == Op::kEqual || op_ == Op::kMatch);
}

std::string Matcher::ToString() const {
  const bool plain = !name_.empty() && std::ranges::all_of(name_, IsNameCharacter);
  return fmt::format("{}{}{}", plain ? name_ : Quote(name_), kOperators[Index(op_)], Quote(value_));
}

Result<Selector> Selector::Parse(std::string_view text) { return Parser(text).Parse(); }

bool Selector::Matches(const Dictionary& dictionary, LabelSetId labels) const {
  return std::ranges::all_of(matchers, [&](const Matcher& matcher) {
    return matcher.Matches(dictionary.LabelValue(labels, matcher.name()));
  });
}

bool Selector::Mentions(std::string_view label_name) const {
  return std::ranges::find(matchers, label_name, &Matcher::name) != matchers.end();
}

std::string Selector::ToString() const {
  std::vector<std::string> parts;
  parts.reserve(matchers.size());
  for (const Matcher& matcher : matchers) parts.push_back(matcher.ToString());
  return fmt::format("{{{}}}", JoinText(parts, ", "));
}

}  // namespace pilotlight
