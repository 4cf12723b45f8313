#include "query/selection.h"

#include "profile/stack_reader.h"

namespace pilotlight {

std::vector<bool> StackFilter::Kept(const Dictionary& dictionary) const {
  struct Matches {
    bool focus;
    bool ignore;
  };
  StackReader reader(dictionary);
  std::vector<Matches> matches;  // By function, so that each pattern is tried once on each.
  std::vector<bool> kept(dictionary.stack_count());
  for (std::uint32_t stack = 0; stack < kept.size(); ++stack) {
    const std::span<const Call> calls = reader.Read(StackId{stack});
    while (matches.size() < reader.function_count()) {
      const std::string_view name = reader.Name(matches.size());
      matches.push_back({!focus || focus->MatchesPart(name), ignore && ignore->MatchesPart(name)});
    }
    Matches any{};
    for (const Call& call : calls) {
      any = {any.focus || matches[call.function].focus,
             any.ignore || matches[call.function].ignore};
    }
    kept[stack] = any.focus && !any.ignore;
  }
  return kept;
}

Selection Selection::With(Matcher matcher) const {
  Selection narrower = *this;
  narrower.selector.matchers.push_back(std::move(matcher));
  return narrower;
}

std::string Selection::Key() const {
  return fmt::format("{:?} {} {} {} {:?} {:?} {}", type, selector.ToString(), ToNanos(range.from),
                     ToNanos(range.to), filter.focus ? filter.focus->text() : "",
                     filter.ignore ? filter.ignore->text() : "", while_observed);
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
  flags.AddParsed("--focus", "REGEX", "Only stacks with a function that matches", filter.focus,
                  Pattern::Compile);
  flags.AddParsed("--ignore", "REGEX", "No stacks with a function that matches", filter.ignore,
                  Pattern::Compile);
  flags.AddParsed("--own", "REGEX",
                  "Your own code is what matches, by function, file or binary (found by itself)",
                  own.pattern, Pattern::Compile);
  flags.AddSwitch("--only-own", "Hide the frames of libraries, runtimes and the kernel", own.only);
}

}  // namespace pilotlight
