#include "query/plan.h"

#include <algorithm>
#include <array>

#include "profile/labels.h"

namespace pilotlight {
namespace {

constexpr std::string_view kWall = "wall";
constexpr auto kWallParts = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"cpu", "running"}, {"runqueue", "runnable"}, {"offcpu", "blocked"}});

// Past this many queries for one answer, overlap is judged by the hour, and then by the day.
constexpr std::size_t kMaxSubqueries = 256;
constexpr Duration kMaxRangeByMinute = 7 * 24h;

bool HasTime(std::span<const ProfileType> types, std::string_view name) {
  return std::ranges::any_of(types, [name](const ProfileType& type) {
    return type.name == name && type.unit == "nanoseconds" && type.scale == 0;
  });
}

bool StoresWall(std::span<const ProfileType> types) {
  return std::ranges::count(types, kWall, &ProfileType::name) != 0;
}

// Another tool's `wall` in another unit cannot be added to, so it stays as it is.
bool DerivesWall(std::span<const ProfileType> types) {
  return HasTime(types, "offcpu") && (!StoresWall(types) || HasTime(types, kWall));
}

Query With(Query query, Matcher matcher) {
  query.selector.matchers.push_back(std::move(matcher));
  return query;
}

Query From(const Query& query, std::string_view source) {
  return With(query, Matcher::Equal(labels::kSource, source));
}

using BlocksByService = std::map<std::string, std::set<Time>>;

Result<BlocksByService> ReadBlocks(Source& source, const Query& query, Duration step) {
  ASSIGN_OR_RETURN(const Profile totals,
                   source.Totals(query, {.step = step, .labels = {std::string(labels::kService)}}));
  BlocksByService blocks;
  for (const Profile::Row& row : totals.rows) {
    const std::string_view service = totals.dictionary.LabelValue(row.labels, labels::kService);
    blocks[std::string(service)].insert(row.block);
  }
  return blocks;
}

// The stretches of time outside `captured` that hold some of `pushed`.
std::vector<TimeRange> OnlyPushed(const std::set<Time>& pushed, const std::set<Time>& captured,
                                  Duration step) {
  std::vector<TimeRange> stretches;
  bool open = false;
  for (const Time block : pushed) {
    const bool counts = !captured.contains(block);
    if (counts && !open) stretches.push_back({.from = block});
    if (counts) stretches.back().to = block + step;
    open = counts;
  }
  return stretches;
}

// Nothing if no service has both kinds.
Result<std::vector<Query>> WithoutOverlapBy(Duration step, Source& source, const Query& query) {
  std::vector<Query> parts;
  ASSIGN_OR_RETURN(const BlocksByService pushed, ReadBlocks(source, From(query, "push"), step));
  if (pushed.empty()) return parts;
  ASSIGN_OR_RETURN(const auto captured, ReadBlocks(source, From(query, "capture"), step));
  Query other_services = From(query, "push");
  bool overlaps = false;
  for (const auto& [service, blocks] : pushed) {
    if (!captured.contains(service)) continue;
    overlaps = true;
    other_services.selector.matchers.push_back(Matcher::NotEqual(labels::kService, service));
    for (const TimeRange stretch : OnlyPushed(blocks, captured.at(service), step)) {
      parts.push_back(With(From(query, "push"), Matcher::Equal(labels::kService, service)));
      parts.back().range = stretch.Intersect(query.range);
    }
  }
  if (!overlaps) return parts;
  parts.push_back(With(query, Matcher::NotEqual(labels::kSource, "push")));
  parts.push_back(std::move(other_services));
  return parts;
}

Result<std::vector<Query>> WithoutOverlap(Source& source, TimeRange data, const Query& query) {
  if (query.type != "cpu" || query.selector.Mentions(labels::kSource)) return std::vector{query};
  // Without time blocks the look is cheap, and it nearly always ends there.
  ASSIGN_OR_RETURN(std::vector<Query> parts, WithoutOverlapBy({}, source, query));
  if (parts.empty()) return std::vector{query};
  const bool is_long = data.Intersect(query.range).length() > kMaxRangeByMinute;
  for (Duration step = is_long ? 1h : 1min;; step = step < 1h ? 1h : 24h) {
    ASSIGN_OR_RETURN(parts, WithoutOverlapBy(step, source, query));
    if (parts.size() <= kMaxSubqueries || step == 24h) return parts;
  }
}

}  // namespace

std::vector<ProfileType> WithDerivedTypes(std::vector<ProfileType> stored) {
  if (DerivesWall(stored) && !StoresWall(stored)) stored.push_back(*KnownType(kWall));
  return stored;
}

std::vector<Subquery> ExpandDerivedType(const Catalog& stored, const Query& query) {
  if (query.type != kWall || !DerivesWall(stored.types)) return {{query}};
  std::vector<Subquery> parts;
  for (const auto& [type, state] : kWallParts) {
    Subquery part{query, state};
    part.query.type = type;
    bool selected = HasTime(stored.types, type);
    std::erase_if(part.query.selector.matchers, [&](const Matcher& matcher) {
      if (matcher.name() != labels::kState) return false;
      selected &= matcher.Matches(part.state);
      return true;
    });
    if (selected) parts.push_back(std::move(part));
  }
  if (StoresWall(stored.types)) {
    // An SDK that pushes `wall` pushes `cpu` too, which is a part of it.
    for (Subquery& part : parts) part.query = From(part.query, "capture");
    parts.push_back({With(query, Matcher::NotEqual(labels::kSource, "capture"))});
  }
  return parts;
}

Result<std::vector<Subquery>> PlanQuery(Source& source, const Catalog& stored, const Query& query) {
  std::vector<Subquery> plan;
  for (const auto& [part, state] : ExpandDerivedType(stored, query)) {
    ASSIGN_OR_RETURN(std::vector<Query> queries, WithoutOverlap(source, stored.range, part));
    for (Query& each : queries) plan.push_back({std::move(each), state});
  }
  return plan;
}

}  // namespace pilotlight
