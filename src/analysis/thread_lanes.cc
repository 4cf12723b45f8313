#include "analysis/thread_lanes.h"

#include <algorithm>
#include <map>

#include "analysis/tally.h"
#include "analysis/units.h"
#include "profile/labels.h"

namespace pilotlight {
namespace {

constexpr std::array<std::string_view, 3> kTypes{"cpu", "runqueue", "offcpu"};
constexpr std::array<std::string_view, 3> kStates{"running", "runnable", "blocked"};
constexpr std::int64_t kUsualSteps = 200;
constexpr std::int64_t kMostSteps = 2000;

// Sparse, since a host can have far more threads than are shown.
struct Thread {
  struct Amount {
    std::size_t state;
    std::size_t step;
    double nanoseconds;
  };

  ThreadLanes::Lane lane;
  std::array<double, 3> totals{};
  std::vector<Amount> amounts;
};

using Threads = std::map<std::array<std::string, 3>, Thread>;  // By host, service and id.

void Book(const Profile& profile, std::size_t state, const ThreadLanes& lanes, Threads& threads) {
  std::vector<Thread*> thread_of(profile.dictionary.label_set_count());
  for (const Profile::Row& row : profile.rows) {
    Thread*& thread = thread_of[Index(row.labels)];
    if (thread == nullptr) {
      const auto label = [&](std::string_view name) {
        return std::string(profile.dictionary.LabelValue(row.labels, name));
      };
      const std::string tid = label(labels::kTid);
      if (tid.empty()) continue;
      thread = &threads[{label(labels::kHost), label(labels::kService), tid}];
      // A thread starts under its process's name, so any other is the one that it chose.
      if (thread->lane.thread.empty() || thread->lane.thread == thread->lane.service) {
        thread->lane = {tid, label(labels::kThread), label(labels::kService), label(labels::kHost)};
      }
    }
    const double nanoseconds = InUnit(row.value.sum, profile.type);
    thread->totals[state] += nanoseconds;
    thread->amounts.push_back(
        {state, static_cast<std::size_t>((row.block - lanes.start) / lanes.step), nanoseconds});
  }
}

std::vector<ThreadLanes::Lane> Busiest(Threads& threads, std::size_t limit, std::size_t steps) {
  std::vector<Thread*> order;
  for (auto& [key, thread] : threads) order.push_back(&thread);
  std::ranges::stable_sort(order, std::greater(), &Thread::totals);
  if (limit != 0 && order.size() > limit) order.resize(limit);

  std::vector<ThreadLanes::Lane> lanes;
  for (Thread* thread : order) {
    ThreadLanes::Lane& lane = lanes.emplace_back(std::move(thread->lane));
    lane.states.fill(std::vector<double>(steps));
    for (const auto& [state, step, nanoseconds] : thread->amounts) {
      if (step < steps) lane.states[state][step] += nanoseconds;
    }
  }
  return lanes;
}

}  // namespace

Result<ThreadLanes> QueryThreadLanes(Source& source, const Query& query, Duration step,
                                     std::size_t limit) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe({}, /*with_labels=*/false));
  const TimeRange range = query.range.Intersect(catalog.range);
  ThreadLanes lanes{.step = step > 0ns ? step : RoundStep(range.length(), kUsualSteps)};
  if (range.length() / lanes.step > kMostSteps) {
    return Fail(ErrorCode::kUsage, "a step of {} gives too many points; choose {} or more",
                FormatDuration(step), FormatDuration(RoundStep(range.length(), kMostSteps)));
  }

  Threads threads;
  Split split{.step = lanes.step};
  for (const auto name : {labels::kHost, labels::kService, labels::kTid, labels::kThread}) {
    split.labels.emplace_back(name);
  }
  for (std::size_t state = 0; state < kTypes.size() && !range.empty(); ++state) {
    const auto type = std::ranges::find(catalog.types, kTypes[state], &ProfileType::name);
    if (type == catalog.types.end() || type->unit != "nanoseconds") continue;
    lanes.start = split.BlockOf(range.from);
    lanes.has_waits |= state > 0;
    ASSIGN_OR_RETURN(const Profile profile,
                     source.Totals({type->name, query.selector, range, query.cancel}, split));
    if (lanes.notes.empty()) lanes.notes = profile.notes;
    Book(profile, state, lanes, threads);
  }

  lanes.thread_count = threads.size();
  if (threads.empty()) {
    lanes.notes.emplace_back(
        "no cpu or offcpu sample in this selection says which thread it is of");
  } else {
    lanes.lanes = Busiest(threads, limit, (range.to - 1ns - lanes.start) / lanes.step + 1);
  }
  return lanes;
}

void WriteJson(JsonWriter& json, const ThreadLanes& lanes) {
  json.BeginObject().Field("from", lanes.start).Field("step_seconds", ToSeconds(lanes.step));
  json.Field("waits", lanes.has_waits).Field("thread_count", lanes.thread_count);
  json.Key("notes").WriteArray(lanes.notes).Key("threads").BeginArray();
  for (const ThreadLanes::Lane& lane : lanes.lanes) {
    json.BeginObject().Field("tid", lane.tid).Field("thread", lane.thread);
    json.Field("service", lane.service).Field("host", lane.host);
    for (std::size_t state = 0; state < kStates.size(); ++state) {
      json.Key(kStates[state]).WriteArray(lane.states[state]);
    }
    json.EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace pilotlight
