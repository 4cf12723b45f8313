#include "analysis/thread_lanes.h"

#include <algorithm>
#include <map>

#include "profile/labels.h"

namespace pilotlight {
namespace {

// Sparse, since a host can have far more threads than are shown.
struct Thread {
  struct Amount {
    std::size_t state;
    std::size_t step;
    double nanoseconds;
    bool is_idle;
  };

  ThreadLanes::Lane lane;
  std::array<double, 3> totals{};  // Without rest.
  std::vector<Amount> amounts;
};

using Threads = std::map<std::array<std::string, 3>, Thread>;  // By host, service and id.

void AddState(const Profile& profile, std::size_t state, const ThreadLanes& lanes,
              Threads& threads) {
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
    const bool is_idle = profile.dictionary.LabelValue(row.labels, "wait") == "idle";
    if (!is_idle) thread->totals[state] += nanoseconds;
    const auto step = static_cast<std::size_t>((row.block - lanes.start) / lanes.step);
    thread->amounts.push_back({state, step, nanoseconds, is_idle});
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
    lane.idle.resize(steps);
    for (const auto& [state, step, nanoseconds, is_idle] : thread->amounts) {
      if (step >= steps) continue;
      lane.states[state][step] += nanoseconds;
      if (is_idle) lane.idle[step] += nanoseconds;
    }
  }
  return lanes;
}

}  // namespace

void AddLanes(ThreadLanes& lanes, const std::array<Profile, 3>& states, Time end,
              std::size_t limit) {
  Threads threads;
  for (std::size_t state = 0; state < states.size(); ++state) {
    AddState(states[state], state, lanes, threads);
  }
  lanes.thread_count = threads.size();
  if (threads.empty()) return;
  lanes.lanes = Busiest(threads, limit, (end - 1ns - lanes.start) / lanes.step + 1);
}

}  // namespace pilotlight
