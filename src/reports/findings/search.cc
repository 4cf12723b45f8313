#include "reports/findings/search.h"

#include <algorithm>
#include <cmath>

#include "analysis/units.h"
#include "profile/long_wait.h"
#include "profile/notes.h"
#include "query/with_label.h"

namespace pilotlight {

Selection Search::Narrow(std::span<const std::string> names, std::span<const std::string> values,
                         TimeRange range) const {
  return Around(names, values, range.Intersect(selection.range));
}

Selection Search::Around(std::span<const std::string> names, std::span<const std::string> values,
                         TimeRange range) const {
  Selection narrow = selection;
  narrow.range = range;
  for (std::size_t at = 0; at < names.size(); ++at) {
    narrow.selector = WithLabel(std::move(narrow.selector), names[at], values[at]);
  }
  return narrow;
}

Selection Search::Around(const ServiceId& service, TimeRange range) const {
  return Around(ServiceLabels(), service.Values(), range);
}

TimeRange Search::Latest(Duration length, std::string_view sought) const {
  const TimeRange range = selection.range;
  if (range.length() <= length) return range;
  AddNote(
      results.notes,
      fmt::format("{} were sought only in the last {}; end the range earlier to look further back",
                  sought, FormatDuration(length)));
  return {range.to - length, range.to};
}

TimeRange Search::Widened(TimeRange range, Duration by) const {
  return {std::max(range.from - by, FloorTime(querier.range().from, 1ms)),
          std::min(range.to + by, querier.range().to)};
}

Result<Batch> Search::ReadSamples(Selection wanted, std::string_view sought) const {
  constexpr std::size_t kMaxSamples = 500'000;
  const Time asked_from = wanted.range.from;
  Result<Batch> read = querier.Samples(wanted, kMaxSamples);
  while (!read && read.error().code == ErrorCode::kTooLarge && wanted.range.length() > 10s) {
    wanted.range.from += wanted.range.length() * 3 / 4;
    read = querier.Samples(wanted, kMaxSamples);
  }
  RETURN_IF_ERROR(read);
  if (wanted.range.from != asked_from) {
    AddNote(results.notes, fmt::format("{} were sought only from {} on, since there is so much to "
                                       "read; select a service, or end the range earlier",
                                       sought, FormatRfc3339(FloorTime(wanted.range.from, 1s))));
    return read;
  }
  // Rollups still count what has expired.
  if (!read->samples.empty()) wanted.range.to = read->samples.front().time;
  wanted.range = wanted.range.Intersect(selection.range);
  if (wanted.range.length() < 1h) return read;
  ASSIGN_OR_RETURN(const Profile expired, querier.Totals(wanted));
  if (!expired.rows.empty()) {
    AddNote(results.notes, fmt::format("{} were sought only where single samples are still kept; "
                                       "--raw-retention keeps them longer",
                                       sought));
  }
  return read;
}

void Search::Skip(const ServiceId& service, std::string_view sought,
                  std::string_view reason) const {
  auto same = std::ranges::find_if(results.unsearched, [&](const Unsearched& other) {
    return other.sought == sought && other.reason == reason;
  });
  if (same == results.unsearched.end()) {
    same = results.unsearched.insert(same, {std::string(sought), std::string(reason)});
  }
  if (std::ranges::count(same->services, service) == 0) same->services.emplace_back(service);
}

Finding Search::Start(Finding::Kind kind, const Selection& evidence, ServiceId service) const {
  return {.kind = kind,
          .range = evidence.range,
          .unit = type.unit,
          .service = std::move(service),
          .type = type.name,
          .where = evidence.selector};
}

Selection OfProcesses(const Selection& selection, std::string_view type) {
  constexpr auto kOfWaits =
      std::to_array<std::string_view>({"wait", "lock", "peer", "waiter", "op", long_wait::kLabel});
  Selection processes = selection.OfType(type);
  std::erase_if(processes.selector.matchers, [&](const Matcher& matcher) {
    return std::ranges::count(kOfWaits, matcher.name()) != 0;
  });
  return processes;
}

LabelValues ValuesOf(const Dictionary& dictionary, LabelSetId labels,
                     std::span<const std::string> names) {
  LabelValues values;
  for (const std::string& name : names) values.emplace_back(dictionary.LabelValue(labels, name));
  return values;
}

std::map<LabelValues, Group> GroupRows(const Profile& profile, std::span<const std::string> names) {
  std::map<LabelValues, Group> groups;
  std::vector<Group*> group_of(profile.dictionary.label_set_count());
  for (const Profile::Row& row : profile.rows) {
    Group*& group = group_of[Index(row.labels)];
    if (group == nullptr) group = &groups[ValuesOf(profile.dictionary, row.labels, names)];
    group->value += row.value;
    group->seen = group->seen.Hull({row.block, row.block + profile.step});
    group->rows.push_back(&row);
  }
  return groups;
}

std::vector<std::string> BlamedFunctions(const Profile& profile, const OwnCode& own) {
  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary, own);
  std::vector<std::string> functions(profile.dictionary.stack_count());
  std::vector<bool> known(functions.size());
  for (const Profile::Row& row : profile.rows) {
    if (known[Index(row.stack)]) continue;
    known[Index(row.stack)] = true;
    const std::span<const Call> calls = reader.Read(row.stack);
    if (IsWork(callers, calls)) functions[Index(row.stack)] = callers.Strip(calls).back().name;
  }
  return functions;
}

Blames BlameFunctions(const Profile& profile, std::span<const Profile::Row* const> rows,
                      const OwnCode& own) {
  std::map<StackId, double> amounts;
  for (const Profile::Row* row : rows) amounts[row->stack] += InUnit(row->value.sum, profile.type);
  std::vector<std::pair<double, StackId>> heaviest_first;
  heaviest_first.reserve(amounts.size());
  for (const auto& [stack, amount] : amounts) heaviest_first.emplace_back(amount, stack);
  std::ranges::sort(heaviest_first, std::greater());

  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary, own);
  Blames blames;
  for (const auto& [amount, stack] : heaviest_first) {
    const std::span<const Call> calls = reader.Read(stack);
    Blame& blame = blames[std::string(callers.Strip(calls).back().name)];
    blame.amount += amount;
    if (!blame.heaviest_stack.empty()) continue;
    blame.is_work = IsWork(callers, calls);
    blame.heaviest_stack = reader.ReadNames(stack);
  }
  return blames;
}

Blames BlameFunctions(const Profile& profile, const OwnCode& own) {
  std::vector<const Profile::Row*> rows;
  rows.reserve(profile.rows.size());
  for (const Profile::Row& row : profile.rows) rows.push_back(&row);
  return BlameFunctions(profile, rows, own);
}

const Blames::value_type& MostBlamed(const Blames& blames) {
  return *std::ranges::max_element(blames, {}, [](const auto& each) { return each.second.amount; });
}

bool IsWholeThreads(double threads) {
  return threads > 0.5 && std::abs(threads - std::round(threads)) < 0.02;
}

std::string ServicePrefix(const ServiceId& service) {
  return service == ServiceId() ? "" : service.Title() + ": ";
}

}  // namespace pilotlight
