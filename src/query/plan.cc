#include "query/plan.h"

#include <algorithm>
#include <array>

#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/memory_types.h"
#include "profile/service_id.h"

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

// Whether it is the type that we store under that name, and not another tool's.
bool StoresOurs(std::span<const ProfileType> types, std::string_view name) {
  return std::ranges::count(types, KnownType(name)) != 0;
}

// One gauge, under its name and its former one. Either reads both.
constexpr std::array kRssNames{memory_types::kRss, measures::kResident};

Query With(Query query, Matcher matcher) {
  query.selector.matchers.push_back(std::move(matcher));
  return query;
}

Query From(const Query& query, std::string_view source) {
  return With(query, Matcher::Equal(labels::kSource, source));
}

// Where SDKs, collectors and we ourselves name the machine.
constexpr auto kHostLabels =
    std::to_array<std::string_view>({labels::kHost, "hostname", "host.name", "host_name"});

// One service on one host.
struct Instance {
  ServiceId service;
  std::size_t host_label = kHostLabels.size();  // The first of kHostLabels that it has, if any.
  std::string host;

  auto operator<=>(const Instance&) const = default;
};
using SumsByInstance = std::map<Instance, std::map<Time, Int128>>;

Result<SumsByInstance> ReadSums(Source& source, const Query& query, Duration step) {
  Split split{.step = step, .labels = {kHostLabels.begin(), kHostLabels.end()}, .spread = true};
  std::ranges::move(ServiceLabels(), std::back_inserter(split.labels));
  ASSIGN_OR_RETURN(const Profile totals, source.Totals(query, split));
  SumsByInstance sums;
  for (const Profile::Row& row : totals.rows) {
    Instance instance{ServiceId::Of(totals.dictionary, row.labels), 0};
    for (; instance.host_label < kHostLabels.size(); ++instance.host_label) {
      instance.host = totals.dictionary.LabelValue(row.labels, kHostLabels[instance.host_label]);
      if (!instance.host.empty()) break;
    }
    sums[instance][row.block] += row.value.sum;
  }
  return sums;
}

// The blocks in which capture saw the work that `sender` pushed. A sender that names no host is
// taken to be a captured one only where capture saw at least half as much: it may be a whole fleet.
std::set<Time> SeenByCapture(const SumsByInstance::value_type& sender,
                             const SumsByInstance& captured, bool compare_sums) {
  const auto& [pusher, pushed] = sender;
  std::map<Time, Int128> seen;
  for (auto at = captured.lower_bound({{pusher.service.name}, 0});
       at != captured.end() && at->first.service.name == pusher.service.name; ++at) {
    // Either of the two may not know the namespace.
    const std::string& ours = at->first.service.name_space;
    const std::string& theirs = pusher.service.name_space;
    if (!ours.empty() && !theirs.empty() && ours != theirs) continue;
    if (!pusher.host.empty() && pusher.host != at->first.host) continue;
    for (const auto& [block, sum] : at->second) seen[block] += sum;
  }
  std::set<Time> blocks;
  for (const auto& [block, sum] : seen) {
    const auto theirs = pushed.find(block);
    if (!compare_sums || !pusher.host.empty() || theirs == pushed.end() ||
        2 * sum >= theirs->second)
      blocks.insert(block);
  }
  return blocks;
}

// The service's samples whose first host label is the one at `host_label`.
Query OfService(Query query, const ServiceId& service, std::size_t host_label) {
  query.selector.matchers.push_back(Matcher::Equal(labels::kService, service.name));
  query.selector.matchers.push_back(Matcher::Equal(labels::kNamespace, service.name_space));
  for (std::size_t at = 0; at <= host_label && at < kHostLabels.size(); ++at) {
    query.selector.matchers.push_back(
        (at < host_label ? Matcher::Equal : Matcher::NotEqual)(kHostLabels[at], ""));
  }
  return query;
}

// The stretches of time outside `captured` that hold some of `pushed`.
std::vector<TimeRange> OnlyPushed(const std::map<Time, Int128>& pushed,
                                  const std::set<Time>& captured, Duration step) {
  std::vector<TimeRange> stretches;
  bool open = false;
  for (const auto& [block, sum] : pushed) {
    const bool counts = !captured.contains(block);
    if (counts && !open) stretches.push_back({.from = block});
    if (counts) stretches.back().to = block + step;
    open = counts;
  }
  return stretches;
}

// Queries for what of `pushes` counts; nothing if all of it does. Without a step, this is only a
// cheap look at whether any sender may have been captured.
Result<std::optional<std::vector<Query>>> CountedPushes(Source& source, const Query& pushes,
                                                        const Query& captures, Duration step) {
  ASSIGN_OR_RETURN(const SumsByInstance pushed, ReadSums(source, pushes, step));
  if (pushed.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const SumsByInstance captured, ReadSums(source, captures, step));

  std::vector<Query> parts;
  std::map<std::string, std::vector<Instance>> overlapping;  // By the service's name.
  for (const auto& sender : pushed) {
    const Instance& pusher = sender.first;
    const std::set<Time> seen = SeenByCapture(sender, captured, /*compare_sums=*/step != 0ns);
    if (seen.empty()) continue;
    overlapping[pusher.service.name].push_back(pusher);
    for (const TimeRange stretch : OnlyPushed(sender.second, seen, step)) {
      Query& part = parts.emplace_back(OfService(pushes, pusher.service, pusher.host_label));
      if (!pusher.host.empty())
        part = With(part, Matcher::Equal(kHostLabels[pusher.host_label], pusher.host));
      part.range = stretch.Intersect(pushes.range);
    }
  }
  if (overlapping.empty()) return std::nullopt;

  Query other_services = pushes;
  for (const auto& [name, instances] : overlapping) {
    other_services.selector.matchers.push_back(Matcher::NotEqual(labels::kService, name));
    std::set<std::pair<ServiceId, std::size_t>> host_labels;  // Of the other senders of that name.
    for (const auto& [pusher, sums] : pushed) {
      if (pusher.service.name == name && std::ranges::count(instances, pusher) == 0)
        host_labels.emplace(pusher.service, pusher.host_label);
    }
    for (const auto& [service, host_label] : host_labels) {
      Query& others = parts.emplace_back(OfService(pushes, service, host_label));
      for (const Instance& instance : instances) {
        if (instance.service == service && instance.host_label == host_label)
          others = With(others, Matcher::NotEqual(kHostLabels[host_label], instance.host));
      }
    }
  }
  parts.push_back(std::move(other_services));
  return parts;
}

Result<std::vector<Query>> WithoutOverlap(Source& source, const Catalog& stored,
                                          const Query& query) {
  // What capture stores of the work that an SDK pushes under this type.
  Query captures = From(query, "capture");
  if (query.type == kWall) captures.type = "offcpu";
  const bool is_time = query.type == "cpu" || query.type == "lock" || query.type == kWall;
  const bool can_overlap =
      is_time ? HasTime(stored.types, captures.type) : query.type == "alloc_objects";
  if (!can_overlap) return std::vector{query};
  std::erase_if(captures.selector.matchers, [](const Matcher& matcher) {
    return matcher.name() == labels::kSource && matcher.op() == Matcher::Op::kNotEqual;
  });
  const Query pushes = From(query, "push");
  // Nearly always one kind is missing, which costs far less to see than which hosts have which.
  for (const Query& kind : {pushes, captures}) {
    ASSIGN_OR_RETURN(const Profile totals, source.Totals(kind, {}));
    if (totals.rows.empty()) return std::vector{query};
  }
  ASSIGN_OR_RETURN(auto parts, CountedPushes(source, pushes, captures, {}));
  const bool is_long = stored.range.Intersect(query.range).length() > kMaxRangeByMinute;
  for (Duration step = is_long ? 1h : 1min; parts; step = step < 1h ? 1h : 24h) {
    ASSIGN_OR_RETURN(parts, CountedPushes(source, pushes, captures, step));
    if (!parts || (parts->size() > kMaxSubqueries && step < 24h)) continue;
    parts->push_back(With(query, Matcher::NotEqual(labels::kSource, "push")));
    return *std::move(parts);
  }
  return std::vector{query};
}

}  // namespace

std::vector<ProfileType> WithDerivedTypes(std::vector<ProfileType> stored) {
  if (DerivesWall(stored) && !StoresWall(stored)) stored.push_back(*KnownType(kWall));
  if (StoresOurs(stored, kRssNames[0]) || StoresOurs(stored, kRssNames[1])) {
    for (const std::string_view name : kRssNames) {
      if (std::ranges::count(stored, name, &ProfileType::name) == 0)
        stored.push_back(*KnownType(name));
    }
  }
  return stored;
}

std::vector<Subquery> ExpandDerivedType(const Catalog& stored, const Query& query) {
  std::vector<Subquery> parts;
  if (std::ranges::count(kRssNames, query.type) != 0) {
    for (const std::string_view name : kRssNames) {
      if (StoresOurs(stored.types, name)) parts.emplace_back(query).query.type = name;
    }
    if (!parts.empty()) return parts;
  }
  if (query.type != kWall || !DerivesWall(stored.types)) return {{query}};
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
    // `wall` takes its states from capture alone where SDKs push one of their own.
    const bool one_origin = (state.empty() ? query : part).selector.Mentions(labels::kSource);
    std::vector queries{part};
    if (!one_origin) {
      ASSIGN_OR_RETURN(queries, WithoutOverlap(source, stored, part));
    }
    for (Query& each : queries) plan.push_back({std::move(each), state});
  }
  return plan;
}

}  // namespace pilotlight
