#include "capture/batch/waits/stack_clues.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string>

#include "base/hash.h"
#include "base/text.h"
#include "runtimes/wait_words.h"

namespace pilotlight {
namespace {

using enum WaitMeaning;

struct Hint {
  std::string_view name_part;
  std::string_view wait;
};

// In user code around a futex. The innermost clue decides.
constexpr auto kUserHints = std::to_array<Hint>({
    {"pthread_cond_", "other"},
    {"Condvar", "other"},
    {"condvar", "other"},
    {"CondVar", "other"},
    {"sem_wait", "other"},
    {"barrier_wait", "other"},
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
    {"io_schedule", "disk"},
    {"balance_dirty_pages", "disk"},
    {"jbd2_", "disk"},
    {"xlog_", "disk"},
    {"folio_wait", "disk"},
    {"submit_bio_wait", "disk"},
    {"nfs_", "disk"},
    {"sock_", "network"},
    {"sk_wait", "network"},
    {"sk_stream", "network"},
    {"unix_", "network"},
    {"tcp_", "network"},
    {"n_tty_read", "idle"},
    {"inotify_read", "idle"},
    {"signalfd_", "idle"},
});

constexpr int kBorrowingDepth = 3;
constexpr int kNearTopDepth = 4;

// Empty if none of the innermost `depth` functions of that side has a clue.
std::string_view FirstHint(const Dictionary& dictionary, const Stack& stack, bool in_kernel,
                           std::span<const Hint> hints, int depth) {
  for (const FrameId id : std::views::reverse(stack.frames)) {
    const Frame frame = dictionary[id];
    if ((frame.kind == FrameKind::kKernel) != in_kernel) continue;
    if (depth-- == 0) break;
    for (const Line& line : std::views::reverse(frame.lines)) {
      for (const Hint& hint : hints) {
        if (dictionary[line.function].contains(hint.name_part)) return hint.wait;
      }
    }
  }
  return {};
}

// Rules are met from the innermost outwards, and the first decides, unless it leaves open what the
// wait is for.
void Apply(const FrameRule& rule, StackClues& clues) {
  if (rule.meaning == kSleep) {
    clues.is_sleep = true;
  } else if (rule.meaning == kJob) {
    // A resting worker's loop is also the one that runs the jobs.
    clues.is_in_job = clues.meaning != kRest;
  } else if (clues.meaning == kUnknown || clues.meaning == kQueue || clues.meaning == kJoin ||
             (clues.meaning == kLock && rule.meaning == kLock)) {
    clues.meaning = rule.meaning;
    clues.lock = rule.lock;
  }
}

}  // namespace

const StackClues& ClueFinder::Of(StackId stack) {
  const auto [entry, added] = stacks_.try_emplace(stack);
  StackClues& clues = entry->second;
  if (!added) return clues;
  const Stack frames = dictionary_[stack];
  clues.is_in_mutex = FirstHint(dictionary_, frames, false, kUserHints, kUserHintDepth) == "lock";
  clues.kernel = FirstHint(dictionary_, frames, true, kKernelHints, INT32_MAX);
  ReadUserFrames(frames, clues);
  return clues;
}

const ClueFinder::Function& ClueFinder::Describe(const Line& line, std::string_view binary) {
  const std::uint64_t key = std::uint64_t{Index(line.function)} << 32 | Index(line.file);
  const auto [entry, added] = functions_.try_emplace(key);
  if (!added) return entry->second;
  const std::string_view name = dictionary_[line.function];
  const std::string_view file = dictionary_[line.file];
  const std::string_view last_part =
      name.substr(name.find_last_of(binary == "[ruby]" ? ".#" : ".") + 1);
  const bool is_python = binary == "[python]";
  const bool is_built_in = (binary == "[ruby]" || binary == "[php]") && file.empty();
  return entry->second = {
             is_python ? RuleFor(fmt::format("{}:{}", file, last_part)) : RuleFor(name),
             is_built_in || IsPlumbing(is_python ? "" : name, file, binary),
             NamesBorrowing(last_part), NamesServing(last_part)};
}

void ClueFinder::ReadUserFrames(const Stack& stack, StackClues& clues) {
  const bool is_managed = std::ranges::any_of(
      stack.frames, [this](FrameId id) { return dictionary_[id].kind == FrameKind::kManaged; });
  int depth = 0;  // Functions so far that are not plumbing.
  bool may_be_job = stack.cut != Cut::kWhole;
  for (const FrameId id : std::views::reverse(stack.frames)) {
    const Frame frame = dictionary_[id];
    if (frame.kind == FrameKind::kKernel) continue;
    const std::string_view binary = BaseName(dictionary_[dictionary_[frame.binary].path]);
    // Below a language's frames, native ones are its runtime.
    const bool is_runtime =
        (is_managed && frame.kind != FrameKind::kManaged) || binary == "[java stubs]";
    clues.place = MixHash(clues.place, frame.address);
    clues.is_housekeeping |= !is_managed && (binary == "libjvm.so" || binary == "libcoreclr.so") &&
                             stack.cut == Cut::kWhole;
    clues.is_java_main |= binary == "libjli.so";
    if (frame.lines.empty() && !is_runtime && !IsPlumbing("", "", binary)) {
      ++depth;
      may_be_job = true;  // Anything may have been inlined into it.
    }
    for (const Line& line : std::views::reverse(frame.lines)) {
      if (frame.address == 0) clues.place = Hash64(dictionary_[line.function], clues.place);
      const Function& function = Describe(line, binary);
      if (function.rule != nullptr && (!function.rule->is_direct || depth == 0)) {
        Apply(*function.rule, clues);
      }
      if (is_runtime || function.is_plumbing) continue;
      // JavaScript runs only in an event loop's callbacks.
      if ((function.names_borrowing && depth < kBorrowingDepth) || binary == "[javascript]") {
        Apply({.meaning = kWork}, clues);
      }
      may_be_job |= function.names_serving;
      ++depth;
    }
  }
  clues.is_at_top = depth <= 1 && !may_be_job && !stack.frames.empty();
  clues.is_near_top = depth <= kNearTopDepth;
}

}  // namespace pilotlight
