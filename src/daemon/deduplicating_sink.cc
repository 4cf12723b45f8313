#include "daemon/deduplicating_sink.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <optional>
#include <set>

#include "base/text.h"
#include "profile/capture_id.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/service_id.h"
#include "profile/spread.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxMachines = 4096;
constexpr std::size_t kMaxPeriods = 128;  // Of a machine, as is the next.
constexpr std::size_t kMaxCaptures = 4;
constexpr std::size_t kMaxProcesses = 1024;  // Of a capture.
constexpr Duration kClockSlack = 10ms;       // Between a capture's batches.

using Ranges = std::vector<TimeRange>;

std::string_view CaptureIdOf(const Batch& batch) {
  for (const Sample& sample : batch.samples) {
    if (batch.types[sample.type].name == measures::kMachineTime) {
      return batch.dictionary.LabelValue(sample.labels, labels::kCapture);
    }
  }
  return {};
}

// Zero for labels that are of no process. The executable tells most reused ids apart.
// For its requests, a pod counts as a process.
std::uint64_t ProcessOf(const Dictionary& dictionary, LabelSetId set) {
  const std::string_view pid = dictionary.LabelValue(set, labels::kPid);
  if (!pid.empty()) return Hash64(pid, Hash64(dictionary.LabelValue(set, labels::kExe)));
  const std::string_view pod = dictionary.LabelValue(set, labels::kPod);
  const bool is_of_pod = !pod.empty() && !dictionary.LabelValue(set, labels::kService).empty();
  return is_of_pod ? Hash64(pod, Hash64(dictionary.LabelValue(set, labels::kNamespace))) : 0;
}

// What is left of `range` without `holes`, which ascend and do not overlap.
Ranges Without(TimeRange range, const Ranges& holes) {
  Ranges left;
  for (const TimeRange hole : holes) {
    if (hole.Intersect(range).empty()) continue;
    if (range.from < hole.from) left.push_back({range.from, hole.from});
    range.from = hole.to;
  }
  if (!range.empty()) left.push_back(range);
  return left;
}

void AddOutside(const Sample& sample, bool is_gauge, const Ranges& taken,
                std::vector<Sample>& kept) {
  const TimeRange whole{sample.time, sample.time + std::max(sample.span, 1ns)};
  for (const TimeRange part : Without(whole, taken)) {
    Sample& added = kept.emplace_back(sample);
    if (part == whole) continue;
    added.time = part.from;
    added.span = part.length();
    if (is_gauge) continue;
    added.value = PartOf(sample.value, whole, part);
    // The rest of the sample is elsewhere, so this part has to count as one by itself.
    if (sample.value.has_counts()) added.value.count = std::max(added.value.count, 1UL);
  }
}

}  // namespace

class DeduplicatingSink::Machine {
 public:
  // One write at a time, or two batches could each pass before the other is known.
  Result<> Write(const Batch& batch, std::string_view run, Sink& next) {
    const std::scoped_lock lock(mutex_);
    const std::optional<Batch> rest = WithoutDuplicates(batch, run);
    RETURN_IF_ERROR(next.Write(rest ? *rest : batch));
    Remember(batch, run);
    return {};
  }

 private:
  struct Capture {
    std::string run;
    std::set<std::string> types;
    // From the first batch with the process to the last. A quiet one may have no sample in a later
    // batch, and is still being watched.
    boost::unordered_flat_map<std::uint64_t, TimeRange> processes;
  };
  struct Period {
    std::shared_ptr<Capture> capture;
    TimeRange range;
  };

  // Nothing if there are none.
  std::optional<Batch> WithoutDuplicates(const Batch& batch, std::string_view run) const {
    Time first = batch.range.from;
    for (const Sample& sample : batch.samples) first = std::min(first, sample.time);
    const auto may_overlap = [&](const Period& period) {
      return period.capture->run != run && period.range.to > first;
    };
    if (std::ranges::none_of(periods_, may_overlap)) return std::nullopt;

    std::map<std::pair<std::uint64_t, std::uint32_t>, Ranges> taken;
    std::vector<Sample> kept;
    for (const Sample& sample : batch.samples) {
      const ProfileType& type = batch.types[sample.type];
      const std::uint64_t process = ProcessOf(batch.dictionary, sample.labels);
      const auto [entry, added] = taken.try_emplace({process, sample.type});
      if (added) entry->second = TakenByOthers(run, process, type.name, first);
      AddOutside(sample, type.aggregation == Aggregation::kGauge, entry->second, kept);
    }
    if (kept == batch.samples) return std::nullopt;
    Batch rest{.id = batch.id, .range = batch.range, .types = batch.types};
    Translator translate(batch.dictionary, rest.dictionary);
    for (Sample& sample : kept) {
      sample.stack = translate(sample.stack);
      sample.labels = translate(sample.labels);
    }
    rest.samples = std::move(kept);
    return rest;
  }

  // A capture keeps the time that it had first, since some of its samples come batches later.
  Ranges TakenByOthers(std::string_view run, std::uint64_t process, const std::string& type,
                       Time after) const {
    Ranges own;
    Ranges others;
    for (const auto& [capture, range] : periods_) {
      const auto seen = capture->processes.find(process);
      if (range.to <= after || seen == capture->processes.end() || !capture->types.contains(type)) {
        continue;
      }
      const bool is_own = capture->run == run;
      Ranges& owner = is_own ? own : others;
      for (const TimeRange part :
           Without(range.Intersect({.from = seen->second.from}), is_own ? others : own)) {
        owner.push_back(part);
      }
      Unite(owner);
    }
    return others;
  }

  void Remember(const Batch& batch, std::string_view run) {
    const auto known = std::ranges::find(captures_, run, &Capture::run);
    const std::shared_ptr<Capture> capture =
        known != captures_.end() ? *known : std::make_shared<Capture>(std::string(run));
    std::erase(captures_, capture);
    captures_.push_back(capture);
    if (captures_.size() > kMaxCaptures) {
      std::erase_if(periods_, [&](const Period& old) { return old.capture == captures_.front(); });
      captures_.pop_front();
    }
    for (const ProfileType& type : batch.types) capture->types.insert(type.name);
    AddProcesses(batch, *capture);

    if (!periods_.empty() && periods_.back().capture == capture &&
        std::chrono::abs(batch.range.from - periods_.back().range.to) < kClockSlack) {
      periods_.back().range.to = batch.range.to;
    } else {
      periods_.push_back({capture, batch.range});
      if (periods_.size() > kMaxPeriods) periods_.pop_front();
    }
  }

  static void AddProcesses(const Batch& batch, Capture& capture) {
    for (std::uint32_t set = 0; set < batch.dictionary.label_set_count(); ++set) {
      if (const std::uint64_t process = ProcessOf(batch.dictionary, LabelSetId{set})) {
        capture.processes.try_emplace(process, batch.range).first->second.to = batch.range.to;
      }
    }
    if (capture.processes.size() <= kMaxProcesses) return;
    // The quarter that was seen longest ago goes, and more after a very large batch.
    std::vector<std::pair<Time, std::uint64_t>> by_age;
    for (const auto& [process, seen] : capture.processes) by_age.emplace_back(seen.to, process);
    std::ranges::sort(by_age);
    by_age.resize(by_age.size() - kMaxProcesses * 3 / 4);
    for (const auto& [last_seen, process] : by_age) capture.processes.erase(process);
    capture.processes.rehash(0);
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<Capture>> captures_;  // The one that wrote last is last.
  std::deque<Period> periods_;                     // In the order in which they were stored.
};

Result<> DeduplicatingSink::Write(const Batch& batch) {
  std::string_view run = CaptureIdOf(batch);
  const std::string_view machine = TakeUntil(run, '/');
  if (run.empty() || batch.range.empty() || !batch.range.bounded()) return next_.Write(batch);
  return Find(machine)->Write(batch, run, next_);
}

std::shared_ptr<DeduplicatingSink::Machine> DeduplicatingSink::Find(std::string_view machine) {
  const std::scoped_lock lock(mutex_);
  auto entry = machines_.find(machine);
  if (entry == machines_.end()) {
    if (machines_.size() == kMaxMachines) {
      machines_.erase(std::ranges::min_element(
          machines_, {}, [](const auto& known) { return known.second.last_used; }));
    }
    entry = machines_.emplace(machine, Entry{std::make_shared<Machine>()}).first;
  }
  entry->second.last_used = Monotonic::now();
  return entry->second.machine;
}

}  // namespace pilotlight
