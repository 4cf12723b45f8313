#include "analysis/selection.h"

#include <algorithm>
#include <vector>

#include "analysis/stack_reader.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Tries each pattern once per function, and each stack once.
class StackJudge {
 public:
  StackJudge(const StackFilter& filter, const Dictionary& dictionary)
      : filter_(filter), reader_(dictionary), kept_(dictionary.stack_count()) {}

  bool Keeps(StackId stack) {
    std::optional<bool>& kept = kept_[Index(stack)];
    if (!kept) kept = Judge(reader_.Read(stack));
    return *kept;
  }

 private:
  struct Matches {
    bool focus;
    bool ignore;
  };

  bool Judge(std::span<const Call> calls) {
    while (matches_.size() < reader_.function_count()) {
      const std::string_view name = reader_.Name(matches_.size());
      matches_.push_back({!filter_.focus || filter_.focus->MatchesPart(name),
                          filter_.ignore && filter_.ignore->MatchesPart(name)});
    }
    bool focused = false;
    for (const Call& call : calls) {
      if (matches_[call.function].ignore) return false;
      focused |= matches_[call.function].focus;
    }
    return focused;
  }

  const StackFilter& filter_;
  StackReader reader_;
  std::vector<std::optional<bool>> kept_;  // By stack.
  std::vector<Matches> matches_;           // By function.
};

template <class Item>
void DropRejected(const StackFilter& filter, const Dictionary& dictionary,
                  std::vector<Item>& items) {
  if (filter.empty()) return;
  StackJudge judge(filter, dictionary);
  std::erase_if(items, [&judge](const Item& item) { return !judge.Keeps(item.stack); });
}

// Leaves `value` alone if `text` is empty.
template <class T, class Parse>
Result<> ParseInto(T& value, std::string_view text, Parse parse, std::string_view prefix,
                   std::string_view name) {
  if (text.empty()) return {};
  auto parsed = parse(text);
  if (!parsed) return Fail(ErrorCode::kUsage, "{}{}: {}", prefix, name, parsed.error().message);
  value = *std::move(parsed);
  return {};
}

std::string ListSome(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 8;
  if (names.size() <= kShown) return JoinText(names, ", ");
  return fmt::format("{} and {} more", JoinText(std::span(names).first(kShown), ", "),
                     names.size() - kShown);
}

// `catalog` has the labels of the samples that there would be without the selector.
std::string ExplainSelector(const Selector& selector, const Catalog& catalog) {
  for (const Matcher& matcher : selector.matchers) {
    const auto label = catalog.labels.find(matcher.name());
    if (label == catalog.labels.end()) {
      if (matcher.Matches("")) continue;
      std::vector<std::string> names;
      names.reserve(catalog.labels.size());
      for (const auto& [name, values] : catalog.labels) names.push_back(name);
      return fmt::format("no sample has the label '{}'; {}", matcher.name(),
                         names.empty() ? "these have no labels" : "there are: " + ListSome(names));
    }
    const std::vector<std::string> values(label->second.begin(), label->second.end());
    if (std::ranges::none_of(values, [&](const auto& value) { return matcher.Matches(value); })) {
      return fmt::format("no sample matches {}; {} is one of: {}", matcher.ToString(),
                         matcher.name(), ListSome(values));
    }
  }
  return fmt::format("no sample matches all of {}; leave a condition out", selector.ToString());
}

bool HasSamples(Source& source, const Query& query) {
  const Result<Profile> totals = source.Totals(query, {});
  return totals && !totals->rows.empty();
}

}  // namespace

void StackFilter::Apply(Profile& profile) const {
  DropRejected(*this, profile.dictionary, profile.rows);
}

void StackFilter::Apply(Batch& batch) const {
  DropRejected(*this, batch.dictionary, batch.samples);
}

Result<Selection> ResolveSelection(Source& source, const SelectionText& text,
                                   std::string_view prefix, Time now) {
  Selection selection{.query = {.type = text.type}};
  std::optional<TimeSpec> from;
  std::optional<TimeSpec> to;
  StackFilter& filter = selection.filter;
  RETURN_IF_ERROR(
      ParseInto(selection.query.selector, text.where, Selector::Parse, prefix, "where"));
  RETURN_IF_ERROR(ParseInto(filter.focus, text.focus, Pattern::Compile, prefix, "focus"));
  RETURN_IF_ERROR(ParseInto(filter.ignore, text.ignore, Pattern::Compile, prefix, "ignore"));
  RETURN_IF_ERROR(ParseInto(from, text.from, TimeSpec::Parse, prefix, "from"));
  RETURN_IF_ERROR(ParseInto(to, text.to, TimeSpec::Parse, prefix, "to"));

  Time data_start{};
  const auto needs_start = [](const std::optional<TimeSpec>& spec) {
    return spec && spec->anchor == TimeSpec::Anchor::kDataStart;
  };
  if (needs_start(from) || needs_start(to)) {
    ASSIGN_OR_RETURN(const Catalog catalog, source.Describe({}, /*with_labels=*/false));
    // Stores keep times to a millisecond, so the first sample may lie just before the start.
    data_start = catalog.range.empty() ? now : FloorTime(catalog.range.from, 1ms);
  }
  TimeRange& range = selection.query.range;
  if (from) range.from = from->Resolve(now, data_start);
  if (to) range.to = to->Resolve(now, data_start);
  if (from && to && range.empty()) {
    return Fail(ErrorCode::kUsage, "{0}from ({1}) is not before {0}to ({2}); swap them", prefix,
                FormatRfc3339(range.from), FormatRfc3339(range.to));
  }
  return selection;
}

Result<Profile> ReadProfile(Source& source, const Selection& selection, const Split& split) {
  ASSIGN_OR_RETURN(Profile profile, source.Merge(selection.query, split));
  selection.filter.Apply(profile);
  return profile;
}

Result<Profile> ReadFunctions(Source& source, const Selection& selection, Split split) {
  split.by_function = true;
  return ReadProfile(source, selection, split);
}

Result<Profile> ReadTotals(Source& source, const Selection& selection, const Split& split) {
  if (selection.filter.empty()) return source.Totals(selection.query, split);
  return ReadFunctions(source, selection, split);
}

Result<Batch> ReadSamples(Source& source, const Selection& selection, std::size_t limit) {
  ASSIGN_OR_RETURN(Batch batch, source.Samples(selection.query, limit));
  selection.filter.Apply(batch);
  return batch;
}

std::string ExplainEmpty(Source& source, const Selection& selection) {
  Query query = selection.query;
  if (const StackFilter& filter = selection.filter; !filter.empty() && HasSamples(source, query)) {
    if (!filter.focus) return "every stack matches the ignore pattern; narrow it";
    if (filter.ignore) return "no stack matches the focus but not the ignore pattern; change one";
    return "no function matches the focus pattern; 'top' without it lists the names";
  }

  const Result<Catalog> catalog = source.Describe({.cancel = query.cancel}, /*with_labels=*/false);
  if (!catalog) return catalog.error().message;
  const Result<ProfileType> type = ChooseType(catalog->types, query.type);
  if (!type) return type.error().message;
  query.type = type->name;
  query.selector = {};
  if (!selection.query.selector.matchers.empty() && HasSamples(source, query)) {
    const Result<Catalog> labelled = source.Describe(query, /*with_labels=*/true);
    if (labelled) return ExplainSelector(selection.query.selector, *labelled);
  }
  if (query.range != TimeRange{} && !catalog->range.empty()) {
    return fmt::format("no {} samples in that time range; the data runs from {} to {}", type->name,
                       FormatRfc3339(FloorTime(catalog->range.from, 1ms)),
                       FormatRfc3339(FloorTime(catalog->range.to, 1ms)));
  }
  return fmt::format("no {} samples were taken; {}", type->name,
                     type->name == "cpu" ? "the target was idle or ran too briefly: record longer, "
                                           "raise -F, or see its waiting with -t offcpu"
                                         : "nothing of that kind happened while it was watched");
}

}  // namespace pilotlight
