#include "capture/batch/wait_labeler.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

namespace pilotlight {
namespace {

struct Hint {
  std::string_view name_part;
  std::string_view wait;
};

// In user code around a futex. The innermost clue decides.
constexpr auto kUserHints = std::to_array<Hint>({
    {"pthread_cond_", "idle"},
    {"Condvar", "idle"},
    {"condvar", "idle"},
    {"CondVar", "idle"},
    {"sem_wait", "idle"},
    {"barrier_wait", "idle"},
    {"pthread_mutex_", "lock"},
    {"pthread_rwlock_", "lock"},
    {"lll_lock", "lock"},
    {"mtx_", "lock"},
    {"_contended", "lock"},
    {"Mutex::", "lock"},
    {"RwLock::", "lock"},
    {"Mutex>::", "lock"},
    {"RwLock>::", "lock"},
    {"runtime.lock", "lock"},
    {"runtime.unlock", "lock"},
});
constexpr int kUserHintDepth = 10;

// In the kernel, under a call that could be on anything, such as read.
constexpr auto kKernelHints = std::to_array<Hint>({
    {"mutex_lock", "lock"},
    {"rwsem_down", "lock"},
    {"sock_", "network"},
    {"sk_wait", "network"},
    {"sk_stream", "network"},
    {"unix_", "network"},
    {"tcp_", "network"},
    {"io_schedule", "disk"},
    {"balance_dirty_pages", "disk"},
    {"jbd2_", "disk"},
    {"xlog_", "disk"},
    {"folio_wait", "disk"},
    {"submit_bio_wait", "disk"},
    {"nfs_", "disk"},
    {"n_tty_read", "idle"},
});

// Empty if none of the innermost `depth` functions of that side has a clue.
std::string_view FirstHint(const Dictionary& dictionary, StackId stack, bool in_kernel,
                           std::span<const Hint> hints, int depth) {
  const std::span<const FrameId> frames = dictionary[stack].frames;
  for (auto id = frames.rbegin(); id != frames.rend() && depth > 0; ++id) {
    const Frame frame = dictionary[*id];
    if ((frame.kind == FrameKind::kKernel) != in_kernel) continue;
    --depth;
    for (const Line& line : std::views::reverse(frame.lines)) {
      for (const Hint& hint : hints) {
        if (dictionary[line.function].contains(hint.name_part)) return hint.wait;
      }
    }
  }
  return {};
}

struct StackHints {
  std::string_view user;
  std::string_view kernel;
};

std::string_view WaitOf(const WaitInfo& info, const StackHints& hints) {
  if (info.is_lock) return "lock";
  if (info.futex != RuntimeAddress{}) return hints.user == "lock" ? "lock" : "idle";
  return info.label == "other" && !hints.kernel.empty() ? hints.kernel : info.label;
}

std::vector<std::string_view> KindsOf(std::span<const PendingWait> waits, const Batch& batch) {
  std::unordered_map<StackId, StackHints> hints;
  std::set<RuntimeAddress> locks;
  std::vector<std::string_view> kinds;
  kinds.reserve(waits.size());
  for (const PendingWait& wait : waits) {
    const StackId stack = batch.samples[wait.sample].stack;
    const auto [entry, added] = hints.try_emplace(stack);
    if (added) {
      entry->second = {FirstHint(batch.dictionary, stack, false, kUserHints, kUserHintDepth),
                       FirstHint(batch.dictionary, stack, true, kKernelHints, INT32_MAX)};
    }
    kinds.push_back(wait.runtime_lock.empty() ? WaitOf(wait.info, entry->second) : "lock");
    // A runtime parks a thread on the same futex whatever it waits for.
    if (kinds.back() == "lock" && wait.info.futex != RuntimeAddress{} &&
        wait.runtime_lock.empty()) {
      locks.insert(wait.info.futex);
    }
  }
  // Releasing a lock is often a tail call, which leaves no clue on the holder's own stack.
  for (const PendingWait& wait : waits) {
    const bool is_blame = batch.types[batch.samples[wait.sample].type].name == "lock_blame";
    if (is_blame && locks.contains(wait.info.futex)) kinds[&wait - waits.data()] = "lock";
  }
  return kinds;
}

}  // namespace

void WaitLabeler::Label(std::span<const PendingWait> waits, Batch& batch) {
  Dictionary& dictionary = batch.dictionary;
  const std::vector<std::string_view> kinds = KindsOf(waits, batch);
  std::vector<bool> dropped(batch.samples.size());
  for (const PendingWait& wait : waits) {
    Sample& sample = batch.samples[wait.sample];
    const std::string_view kind = kinds[&wait - waits.data()];
    if (batch.types[sample.type].name == "offcpu") {
      sample.labels = dictionary.AddLabels({{"wait", kind}}, sample.labels);
    } else if (kind != "lock") {
      dropped[wait.sample] = true;
    } else {
      sample.labels = dictionary.AddLabels({{"lock", LockName(wait, dictionary)}}, sample.labels);
    }
    if (wait.info.holder_unknown) {
      const FrameId nobody = dictionary.AddNamedFrame("[unknown holder]");
      sample.stack = dictionary.AddStack({{&nobody, 1}});
    }
  }
  std::erase_if(batch.samples,
                [&](const Sample& sample) { return dropped[&sample - batch.samples.data()]; });
}

std::string WaitLabeler::LockName(const PendingWait& wait, const Dictionary& dictionary) {
  // Each name is a series in the store, and a program may have a lock in every object.
  constexpr std::size_t kMaxAddresses = 200;
  constexpr Duration kAddressPeriod = 1h;

  if (!wait.runtime_lock.empty()) return wait.runtime_lock;
  if (!wait.info.kernel_lock.empty()) return std::string(wait.info.kernel_lock);
  if (const auto lines = dictionary[wait.lock].lines; !lines.empty()) {
    return std::string(dictionary[lines.front().function]);
  }
  if (const Instant now = Monotonic::now(); now - addresses_since_ > kAddressPeriod) {
    named_addresses_.clear();
    addresses_since_ = now;
  }
  const std::uint64_t address = wait.info.futex.value;
  if (named_addresses_.size() < kMaxAddresses) named_addresses_.insert(address);
  return named_addresses_.contains(address) ? fmt::format("{:#x}", address) : "[other locks]";
}

}  // namespace pilotlight
