#include "query/selection.h"

#include <algorithm>

#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

std::string KeyOf(const std::vector<Pattern>& patterns) {
  std::string key;
  for (const Pattern& pattern : patterns) key += fmt::format("{:?}", pattern.text());
  return key;
}

Flags::Setter AppendTo(std::vector<Pattern>& patterns) {
  return [&patterns](const std::string& text) -> Result<> {
    ASSIGN_OR_RETURN(Pattern pattern, Pattern::Compile(text));
    patterns.push_back(std::move(pattern));
    return {};
  };
}

}  // namespace

std::vector<bool> StackFilter::Kept(const Dictionary& dictionary) const {
  struct Test {
    const Pattern& pattern;
    bool wanted;
    std::vector<char> matches;  // By function, so that the pattern is tried once on each.
  };
  std::vector<Test> tests;
  tests.reserve(focus.size() + ignore.size());
  for (const Pattern& pattern : focus) tests.push_back({pattern, true});
  for (const Pattern& pattern : ignore) tests.push_back({pattern, false});

  StackReader reader(dictionary);
  std::vector<bool> kept(dictionary.stack_count());
  for (std::uint32_t stack = 0; stack < kept.size(); ++stack) {
    const std::span<const Call> calls = reader.Read(StackId{stack});
    kept[stack] = std::ranges::all_of(tests, [&](Test& test) {
      while (test.matches.size() < reader.function_count()) {
        test.matches.push_back(test.pattern.MatchesPart(reader.Name(test.matches.size())));
      }
      const auto is_match = [&test](const Call& call) { return test.matches[call.function] != 0; };
      return std::ranges::any_of(calls, is_match) == test.wanted;
    });
  }
  return kept;
}

Selection Selection::With(Matcher matcher) const {
  Selection narrower = *this;
  narrower.selector.matchers.push_back(std::move(matcher));
  return narrower;
}

std::string Selection::Key() const {
  return fmt::format("{:?} {} {} {} [{}] [{}] {}", type, selector.ToString(), ToNanos(range.from),
                     ToNanos(range.to), KeyOf(filter.focus), KeyOf(filter.ignore), while_observed);
}

void SelectionOptions::Declare(Flags& flags) {
  flags.Add("-t,--type", "TYPE", "The profile type (cpu, or the file's own default)", type).words =
      "cpu offcpu runqueue wall lock lock_blame disk alloc heap faults";
  flags.AddParsed("--where", "SELECTOR",
                  R"(Only samples with these labels: '{service_name="api"}')", where,
                  Selector::Parse);
  flags.AddParsed("--from", "TIME",
                  "Start: 15m (ago), +15s (after the data's start), RFC 3339 or Unix seconds", from,
                  TimeSpec::Parse);
  flags.AddParsed("--to", "TIME", "End, written like the start", to, TimeSpec::Parse);
  flags
      .Add("--focus", "REGEX",
           "Only stacks with a function that matches; if repeated, with one for each",
           AppendTo(filter.focus))
      .many = true;
  flags
      .Add("--ignore", "REGEX", "No stacks with a function that matches; may be repeated",
           AppendTo(filter.ignore))
      .many = true;
  flags.AddParsed("--own", "REGEX",
                  "Your own code is what matches, by function, file or binary (found by itself)",
                  own.pattern, Pattern::Compile);
  flags.AddSwitch("--only-own", "Hide the frames of libraries, runtimes and the kernel", own.only);
}

}  // namespace pilotlight
