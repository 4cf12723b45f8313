#include "capture/waits/wait_labeler.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

namespace pilotlight {
namespace {

struct Clue {
  std::string_view name_part;
  std::string_view wait;
};

// In user code around a futex. The innermost clue decides.
constexpr auto kUserClues = std::to_array<Clue>({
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
constexpr int kUserClueDepth = 10;

// In the kernel, under a call that could be on anything, such as read.
constexpr auto kKernelClues = std::to_array<Clue>({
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
std::string_view FirstClue(const Dictionary& dictionary, StackId stack, bool in_kernel,
                           std::span<const Clue> clues, int depth) {
  const std::span<const FrameId> frames = dictionary[stack].frames;
  for (auto id = frames.rbegin(); id != frames.rend() && depth > 0; ++id) {
    const Frame frame = dictionary[*id];
    if ((frame.kind == FrameKind::kKernel) != in_kernel) continue;
    --depth;
    for (const Line& line : std::views::reverse(frame.lines)) {
      for (const Clue& clue : clues) {
        if (dictionary[line.function].contains(clue.name_part)) return clue.wait;
      }
    }
  }
  return {};
}

struct StackClues {
  std::string_view user;
  std::string_view kernel;
};

std::string_view WaitOf(const WaitNote& note, const StackClues& clues) {
  if (note.is_lock) return "lock";
  if (note.futex != RuntimeAddress{}) return clues.user == "lock" ? "lock" : "idle";
  return note.label == "other" && !clues.kernel.empty() ? clues.kernel : note.label;
}

std::vector<std::string_view> KindsOf(std::span<const PendingWait> waits, const Batch& batch) {
  std::unordered_map<StackId, StackClues> clues;
  std::set<RuntimeAddress> locks;
  std::vector<std::string_view> kinds;
  kinds.reserve(waits.size());
  for (const PendingWait& wait : waits) {
    const StackId stack = batch.samples[wait.sample].stack;
    const auto [entry, added] = clues.try_emplace(stack);
    if (added) {
      entry->second = {FirstClue(batch.dictionary, stack, false, kUserClues, kUserClueDepth),
                       FirstClue(batch.dictionary, stack, true, kKernelClues, INT32_MAX)};
    }
    kinds.push_back(wait.runtime_lock.empty() ? WaitOf(wait.note, entry->second) : "lock");
    // A runtime parks a thread on the same futex whatever it waits for.
    if (kinds.back() == "lock" && wait.note.futex != RuntimeAddress{} &&
        wait.runtime_lock.empty()) {
      locks.insert(wait.note.futex);
    }
  }
  // Releasing a lock is often a tail call, which leaves no clue on the holder's own stack.
  for (const PendingWait& wait : waits) {
    const bool is_blame = batch.types[batch.samples[wait.sample].type].name == "lock_blame";
    if (is_blame && locks.contains(wait.note.futex)) kinds[&wait - waits.data()] = "lock";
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
    if (wait.note.holder_unknown) {
      const FrameId nobody = dictionary.AddNamedFrame("[unknown holder]");
      sample.stack = dictionary.AddStack({{&nobody, 1}});
    }
  }
  std::erase_if(batch.samples,
                [&](const Sample& sample) { return dropped[&sample - batch.samples.data()]; });
}

std::string WaitLabeler::LockName(const PendingWait& wait, const Dictionary& dictionary) {
  // Each name is a series in the store, and a program may have a lock in every object.
  constexpr std::size_t kMostAddresses = 200;
  constexpr Duration kAddressPeriod = 1h;

  if (!wait.runtime_lock.empty()) return wait.runtime_lock;
  if (!wait.note.kernel_lock.empty()) return std::string(wait.note.kernel_lock);
  if (const auto lines = dictionary[wait.lock].lines; !lines.empty()) {
    return std::string(dictionary[lines.front().function]);
  }
  if (const Instant now = Monotonic::now(); now - addresses_since_ > kAddressPeriod) {
    named_addresses_.clear();
    addresses_since_ = now;
  }
  const std::uint64_t address = wait.note.futex.value;
  if (named_addresses_.size() < kMostAddresses) named_addresses_.insert(address);
  return named_addresses_.contains(address) ? fmt::format("{:#x}", address) : "[other locks]";
}

}  // namespace pilotlight
