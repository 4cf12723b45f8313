#include "server/pyroscope/selection.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "profile/stack_reader.h"

namespace pilotlight::pyroscope {
namespace {

std::string QuotePattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::ispunct(static_cast<unsigned char>(letter)) != 0) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

// Removes the conditions on an id's own labels, and returns whether `id` meets them.
bool TakeIdMatchers(Selector& selector, const TypeId& id) {
  bool met = true;
  for (const auto& [name, value] : id.Labels()) {
    std::erase_if(selector.matchers, [&](const Matcher& matcher) {
      if (matcher.name() != name) return false;
      met = met && matcher.Matches(value);
      return true;
    });
  }
  return met;
}

// Nothing if no type holds the samples of `id`.
Result<std::optional<Selection>> QueryOf(const Querier& querier, const TypeId& id,
                                         Selection query) {
  // Captured `heap` answers to its own name too.
  const auto usual = [&id](const ProfileType& type) {
    return TypeId::UsualFor(type).Resembles(id) ||
           (id.name == "memory" && type.name.starts_with("heap") && id.sample_type == type.name);
  };
  auto type = std::ranges::find(querier.types(), id.StoredName(), &ProfileType::name);
  if (type == querier.types().end() || !usual(*type)) {
    if (const auto other = std::ranges::find_if(querier.types(), usual);
        other != querier.types().end())
      type = other;
  }
  if (type == querier.types().end() || type->is_measure()) return std::nullopt;
  const std::string pattern = fmt::format("{}:{}:.*{}", QuotePattern(id.name),
                                          QuotePattern(id.sample_type), usual(*type) ? "|" : "");
  ASSIGN_OR_RETURN(Matcher matcher, Matcher::Make(kTypeIdLabel, Matcher::Op::kMatch, pattern));
  query.type = type->name;
  query.selector.matchers.push_back(std::move(matcher));
  return query;
}

void KeepCallSite(Profile& profile, const std::vector<std::string>& call_site) {
  StackReader reader(profile.dictionary);
  std::erase_if(profile.rows, [&](const Profile::Row& row) {
    const auto calls = reader.Read(row.stack);
    return calls.size() < call_site.size() ||
           !std::ranges::equal(calls.first(call_site.size()), call_site, {}, &Call::name);
  });
}

Result<Profile> Read(Querier& querier, const TypeSelection& selection, const Split& split,
                     bool with_stacks) {
  Profile profile{.type = {.unit = selection.id.sample_unit}};
  if (selection.query) {
    const Selection& query = *selection.query;
    const bool stacks = with_stacks || !selection.call_site.empty();
    ASSIGN_OR_RETURN(profile, stacks ? querier.Merge(query, split) : querier.Totals(query, split));
  }
  if (!selection.call_site.empty()) KeepCallSite(profile, selection.call_site);
  const Int128 one = PowerOfTen(std::exchange(profile.type.scale, 0));
  for (Profile::Row& row : profile.rows) {
    row.value.sum = selection.counts ? row.value.count : (row.value.sum + one / 2) / one;
  }
  std::erase_if(profile.rows, [](const Profile::Row& row) { return row.value.sum <= 0; });
  profile.type.name = selection.id.sample_type;
  if (selection.counts) profile.type.unit = "count";
  return profile;
}

}  // namespace

Result<TypeSelection> TypeSelection::Resolve(Querier& querier, std::string_view type_id,
                                             Selection query) {
  TypeSelection selection;
  ASSIGN_OR_RETURN(selection.id, TypeId::Parse(type_id));
  if (!TakeIdMatchers(query.selector, selection.id)) return selection;
  ASSIGN_OR_RETURN(selection.query, QueryOf(querier, selection.id, query));

  // Java's ids name one type when they came in JFR, and another when they came in pprof.
  if (std::ranges::count(querier.types(), selection.id.JavaType(), &ProfileType::name) != 0) {
    Selection recorded = query;
    recorded.type = selection.id.JavaType();
    recorded.selector.matchers.push_back(Matcher::Equal(kTypeIdLabel, selection.id.ToString()));
    ASSIGN_OR_RETURN(const Profile totals, querier.Totals(recorded, {}));
    if (!totals.rows.empty()) selection.query = std::move(recorded);
  }

  // Likewise, the ids of Go's live heap name the captured one.
  for (const char* heap : {"heap", "heap_objects"}) {
    if (!querier.HasType(heap) || !TypeId::UsualFor(*KnownType(heap)).Resembles(selection.id))
      continue;
    ASSIGN_OR_RETURN(const Profile pushed, selection.Totals(querier, {}));
    if (pushed.rows.empty())
      selection.query = query.OfType(heap).With(Matcher::Equal(kTypeIdLabel, ""));
  }

  // A clock's ticks are stored as its time, with their number, unless their length was unknown.
  const std::string_view clock = selection.id.CountedClock();
  if (clock.empty()) return selection;
  ASSIGN_OR_RETURN(const Profile stored, selection.Totals(querier, {}));
  if (!stored.rows.empty()) return selection;
  selection.counts = true;
  ASSIGN_OR_RETURN(selection.query,
                   QueryOf(querier, {selection.id.name, std::string(clock), "nanoseconds"}, query));
  return selection;
}

Result<Profile> TypeSelection::Merge(Querier& querier, const Split& split) const {
  return Read(querier, *this, split, /*with_stacks=*/true);
}

Result<Profile> TypeSelection::Totals(Querier& querier, const Split& split) const {
  return Read(querier, *this, split, /*with_stacks=*/false);
}

Result<std::vector<TypeSelection>> SelectTypes(Querier& querier, const Selection& query) {
  std::vector<TypeSelection> selections;
  for (const ProfileType& type : querier.types()) {
    if (type.is_measure()) continue;
    Selection typed = query;
    typed.type = type.name;
    TakeIdMatchers(typed.selector, {});
    ASSIGN_OR_RETURN(const Profile ids,
                     querier.Totals(typed, {.labels = {std::string(kTypeIdLabel)}}));
    for (const Profile::Row& row : ids.rows) {
      const std::string_view label = ids.dictionary.LabelValue(row.labels, kTypeIdLabel);
      const TypeId id = TypeId::Parse(label).value_or(TypeId::UsualFor(type));
      Selection own = typed;
      own.selector.matchers.push_back(Matcher::Equal(kTypeIdLabel, label));
      selections.push_back({id, own});
      if (row.value.count > 0 && id.AsTickCounts().CountedClock() == type.name) {
        selections.push_back({id.AsTickCounts(), own, /*counts=*/true});
      }
    }
  }
  std::erase_if(selections, [&query](const TypeSelection& selection) {
    Selector selector = query.selector;
    return !TakeIdMatchers(selector, selection.id);
  });
  return selections;
}

Result<> AddChoice(Selector& selector, std::string_view label, std::vector<std::string> values) {
  if (values.empty()) return {};
  for (std::string& value : values) value = QuotePattern(value);
  ASSIGN_OR_RETURN(Matcher matcher,
                   Matcher::Make(label, Matcher::Op::kMatch, JoinText(values, "|")));
  selector.matchers.push_back(std::move(matcher));
  return {};
}

TimeRange RangeOf(std::int64_t start, std::int64_t end) {
  static constexpr std::int64_t kLatestMillis = INT64_MAX / 2 / 1'000'000;
  const auto time = [](std::int64_t millis) {
    return Time(std::chrono::milliseconds(std::min(millis, kLatestMillis)));
  };
  TimeRange range;
  if (start > 0) range.from = time(start);
  if (end > 0) range.to = time(end) + 1ms;
  return range;
}

std::int64_t ToMillis(Time time) { return ToNanos(time) / 1'000'000; }

std::int64_t Saturate(Int128 value) {
  return static_cast<std::int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
}

}  // namespace pilotlight::pyroscope
