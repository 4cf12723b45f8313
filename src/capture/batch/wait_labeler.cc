#include "capture/batch/wait_labeler.h"

#include <algorithm>
#include <unordered_map>

#include "base/hash.h"
#include "capture/batch/waits/stack_clues.h"
#include "profile/labels.h"
#include "profile/long_wait.h"
#include "profile/task_slot.h"

namespace pilotlight {
namespace {

using enum WaitMeaning;

constexpr Duration kLockMemory = 1min;
// A connection that is silent for this long, with no reply due, is kept open for later.
constexpr Duration kLongSilence = 1min;

std::string_view TypeOf(const PendingWait& wait, const Batch& batch) {
  return batch.types[batch.samples[wait.sample].type].name;
}

bool IsOnFutex(const WaitInfo& info) {
  return info.target == kOnFutex || info.target == kOnTimeout || info.target == kOnThread ||
         info.futex != RuntimeAddress{};
}

// The label `wait` as far as the kernel tells.
std::string_view KernelKind(const WaitInfo& info, const StackClues& clues) {
  if (clues.is_sleep && (IsOnFutex(info) || info.target == kOnEpoll)) return "sleep";
  if (IsOnFutex(info)) return "other";
  if (info.label == "other" && !clues.kernel.empty() && clues.kernel != "network") {
    return clues.kernel;
  }
  // io_uring counts as waiting for I/O whatever its requests are, and so does sendfile rightly.
  if (info.label == "disk" && clues.kernel == "disk") return "disk";
  if (info.target == kOnListener) return "idle";
  if (info.target >= kOnSocket) return "network";
  if (info.target == kOnDescriptor && info.label == "network") return "other";
  return info.label == "other" && !clues.kernel.empty() ? clues.kernel : info.label;
}

// Whether the thread's past can show that it is rest.
bool MayBeRest(const StackClues& clues) {
  return clues.meaning == kQueue ||
         (!clues.is_in_job && (clues.meaning == kUnknown || clues.meaning == kJoin));
}

bool HasNoJob(const WaitInfo& info, const StackClues& clues, std::string_view kind, bool is_main) {
  if (clues.is_housekeeping) return true;
  const bool joins = clues.meaning == kJoin || info.target == kOnThread;
  if (joins && (is_main || clues.is_java_main) && clues.is_near_top) return true;
  if (info.target == kOnTimeout && kind == "other" && MayBeRest(clues)) return true;
  return clues.is_at_top && kind == "other" && info.target != kOnChild;
}

std::string_view KindOf(const PendingWait& wait, const StackClues& clues, bool is_main) {
  const WaitInfo& info = wait.info;
  if (info.is_lock || !wait.runtime_lock.empty()) return "lock";
  if (info.futex != RuntimeAddress{} && clues.is_in_mutex) return "lock";
  const std::string_view kind = KernelKind(info, clues);
  if (kind == "disk" || kind == "lock") return kind;
  switch (clues.meaning) {
    case kRest:
      return "idle";
    case kLock:
      return "lock";
    case kClient:
      return "network";
    case kWork:
      return kind == "idle" && info.target != kOnListener ? "other" : kind;
    default:
      return HasNoJob(info, clues, kind, is_main) ? "idle" : kind;
  }
}

// The waiter's own labels would make it the holder.
void BlameNobody(Sample& blame, Dictionary& dictionary) {
  const FrameId nobody = dictionary.AddNamedFrame("[unknown holder]");
  blame.stack = dictionary.AddStack({{&nobody, 1}});
  blame.labels = dictionary.AddLabels(
      {{labels::kTid, ""}, {labels::kThread, ""}, {kTaskSlotLabel, ""}}, blame.labels);
}

// For a wait that only its stack shows to be on a lock, so that nobody looked for the holder.
void AddLockSamples(Sample blocked, std::string_view lock, Batch& batch) {
  blocked.labels = batch.dictionary.AddLabels({{"lock", lock}}, blocked.labels);
  for (const std::string_view name : {"lock", "lock_blame"}) {
    const auto type = std::ranges::find(batch.types, name, &ProfileType::name);
    if (type == batch.types.end()) continue;
    blocked.type = static_cast<std::uint32_t>(type - batch.types.begin());
    if (name == "lock_blame") BlameNobody(blocked, batch.dictionary);
    batch.samples.push_back(blocked);
  }
}

}  // namespace

void WaitLabeler::Label(std::span<const PendingWait> waits, Batch& batch) {
  Dictionary& dictionary = batch.dictionary;
  ClueFinder finder(dictionary);
  std::vector<std::string_view> kinds = KindsOf(waits, batch, finder);
  FindRest(waits, batch, finder, kinds);
  std::vector<bool> dropped(batch.samples.size());
  for (const PendingWait& wait : waits) {
    Sample sample = batch.samples[wait.sample];
    const std::string_view kind = kinds[&wait - waits.data()];
    if (TypeOf(wait, batch) == "offcpu") {
      const StackClues& clues = finder.Of(sample.stack);
      if (clues.meaning == kLock && kind == "lock" && !wait.info.is_lock &&
          wait.info.futex == RuntimeAddress{}) {
        AddLockSamples(sample, clues.lock, batch);
      }
      std::string_view peer =
          clues.meaning == kClient ? "client" : std::string_view(wait.info.peer);
      if (kind != "network") peer = {};
      sample.labels = dictionary.AddLabels({{"wait", kind}}, sample.labels);
      if (!peer.empty()) sample.labels = dictionary.AddLabels({{"peer", peer}}, sample.labels);
    } else if (kind != "lock") {
      dropped[wait.sample] = true;
    } else {
      sample.labels = dictionary.AddLabels({{"lock", LockName(wait, batch)}}, sample.labels);
    }
    if (wait.info.holder_unknown) BlameNobody(sample, dictionary);
    batch.samples[wait.sample] = sample;
  }
  dropped.resize(batch.samples.size());
  std::erase_if(batch.samples,
                [&](const Sample& sample) { return dropped[&sample - batch.samples.data()]; });
  LimitPeers(batch);
}

std::vector<std::string_view> WaitLabeler::KindsOf(std::span<const PendingWait> waits,
                                                   const Batch& batch, ClueFinder& clues) {
  const Instant now = Monotonic::now();
  std::erase_if(locks_, [now](const auto& entry) { return now - entry.second > kLockMemory; });
  std::vector<std::string_view> kinds(waits.size());
  for (const PendingWait& wait : waits) {
    // A holder may be doing anything, so its stack says nothing of the wait.
    if (TypeOf(wait, batch) == "lock_blame" && !wait.info.holder_unknown) continue;
    const Sample& sample = batch.samples[wait.sample];
    const bool is_main = batch.dictionary.LabelValue(sample.labels, labels::kTid) ==
                         batch.dictionary.LabelValue(sample.labels, labels::kPid);
    const std::string_view kind = KindOf(wait, clues.Of(sample.stack), is_main);
    kinds[&wait - waits.data()] = kind;
    // A runtime parks a thread on the same futex whatever it waits for.
    if (kind == "lock" && wait.info.futex != RuntimeAddress{} && wait.runtime_lock.empty()) {
      locks_[wait.info.futex] = now;
    }
  }
  for (const PendingWait& wait : waits) {
    if (TypeOf(wait, batch) == "lock_blame" &&
        (wait.info.is_lock || !wait.runtime_lock.empty() || locks_.contains(wait.info.futex))) {
      kinds[&wait - waits.data()] = "lock";
    }
  }
  return kinds;
}

void WaitLabeler::FindRest(std::span<const PendingWait> waits, const Batch& batch,
                           ClueFinder& clues, std::span<std::string_view> kinds) {
  const Instant now = Monotonic::now();
  std::vector<std::pair<std::string_view*, RestingPlaces::Wait>> doubtful;
  for (const PendingWait& wait : waits) {
    const WaitInfo& info = wait.info;
    std::string_view& kind = kinds[&wait - waits.data()];
    const Sample& sample = batch.samples[wait.sample];
    if (TypeOf(wait, batch) != "offcpu" || info.since == Instant{}) continue;
    const StackClues& of_stack = clues.Of(sample.stack);
    if (!MayBeRest(of_stack)) continue;
    if (kind == "network" && info.target != kOnReply && wait.until - info.since >= kLongSilence) {
      kind = "idle";
    } else if (kind == "other" || kind == "sleep") {
      const std::string_view pid = batch.dictionary.LabelValue(sample.labels, labels::kPid);
      const bool awaits_item = kind == "other" && info.target != kOnChild;
      doubtful.push_back({&kind,
                          {Hash64(pid, of_stack.place), info.since, wait.until,
                           awaits_item ? info.thread_start : Instant{}, info.ended}});
      places_.Observe(doubtful.back().second);
    }
  }
  for (const auto& [kind, wait] : doubtful) {
    if (places_.IsRest(wait)) *kind = "idle";
  }
  places_.Forget(now);
}

std::string WaitLabeler::LockName(const PendingWait& wait, const Batch& batch) {
  if (!wait.runtime_lock.empty()) return wait.runtime_lock;
  if (!wait.info.kernel_lock.empty()) return std::string(wait.info.kernel_lock);
  if (const auto lines = batch.dictionary[wait.lock].lines; !lines.empty()) {
    return std::string(batch.dictionary[lines.front().function]);
  }
  // A program may have a lock in every object.
  std::string address = fmt::format("{:#x}", wait.info.futex.value);
  const auto label = [&](std::string_view name) {
    return batch.dictionary.LabelValue(batch.samples[wait.sample].labels, name);
  };
  const std::string_view service = label(labels::kService);
  const std::string_view length = label(long_wait::kLabel);
  const bool is_long = length == long_wait::kStart || length == long_wait::kContinued ||
                       !label(kTaskSlotLabel).empty();
  const Instant now = Monotonic::now();
  const bool is_admitted = lock_addresses_.Admits(service, address, now) ||
                           (is_long && stalled_addresses_.Admits(service, address, now));
  return is_admitted ? address : "[other locks]";
}

// Tasks' samples come with their labels, so this goes over all.
void WaitLabeler::LimitPeers(Batch& batch) {
  Dictionary& dictionary = batch.dictionary;
  const Instant now = Monotonic::now();
  std::unordered_map<LabelSetId, LabelSetId> limited;
  for (Sample& sample : batch.samples) {
    const auto [entry, added] = limited.try_emplace(sample.labels, sample.labels);
    if (added && dictionary.LabelValue(sample.labels, "wait") == "network") {
      const std::string_view peer = dictionary.LabelValue(sample.labels, "peer");
      const std::string_view service = dictionary.LabelValue(sample.labels, labels::kService);
      if (!peer.empty() && peer != "client" && !peers_.Admits(service, peer, now)) {
        entry->second = dictionary.AddLabels({{"peer", "[other peers]"}}, sample.labels);
      }
    }
    sample.labels = entry->second;
  }
}

}  // namespace pilotlight
