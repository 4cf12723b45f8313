#include "runtimes/jit/jit_runtime.h"

#include <sys/stat.h>

#include <algorithm>

#include "runtimes/jit/code_log.h"
#include "runtimes/jit/jit_dump.h"
#include "runtimes/jit/log_finder.h"
#include "runtimes/jit/perf_map.h"

namespace pilotlight {
namespace {

// Most processes never write such a file, so it is looked for ever less often.
constexpr Duration kFirstSearchInterval = 10ms;
constexpr Duration kLastSearchInterval = 2s;

bool IsSameFile(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

void Follow(UniqueFd file, CodeLog::MakeFormat format, std::optional<CodeLog>& log) {
  if (!file || (log && IsSameFile(file.get(), log->descriptor()))) return;
  log.emplace(std::move(file), format);
}

// The depths of the frames in generated code that have no name yet.
std::vector<std::uint32_t> UnnamedDepths(const RuntimeSample& sample) {
  std::vector<bool> is_placed(sample.stack.user.size());
  for (const Placement& placement : sample.managed().placements) {
    if (placement.depth < is_placed.size()) is_placed[placement.depth] = true;
  }
  std::vector<std::uint32_t> depths;
  for (std::uint32_t depth = 0; depth < is_placed.size(); ++depth) {
    if (is_placed[depth]) continue;
    const Space::Mapping* mapping = sample.space.Find(sample.stack.user[depth]);
    if (mapping != nullptr && IsGeneratedCode(*mapping)) depths.push_back(depth);
  }
  return depths;
}

class JitRuntime final : public Runtime {
 public:
  // Samples may wait for a binary until the process and its /tmp have gone.
  explicit JitRuntime(int pid) : finder_(pid) {
    Follow(finder_.OpenPerfMap(), MakePerfMapFormat, perf_map_);
  }

  std::string_view name() const override { return {}; }

  void MergeFrames(const RuntimeSample& sample) override {
    const std::vector<std::uint32_t> depths = UnnamedDepths(sample);
    if (depths.empty()) return;
    sample.managed().is_reusable = false;  // The same addresses may be other code next time.
    const Instant now = Monotonic::now();
    const Instant time = sample.time == Instant{} ? now : sample.time;
    if (now >= next_search_) Search(sample.space, now);

    std::vector<CodeLog*> logs;  // The dump comes first, since it has times and lines.
    for (std::optional<CodeLog>* log : {&jit_dump_, &perf_map_}) {
      if (*log && (*log)->CatchUp(time, now)) logs.push_back(&**log);
    }
    for (const std::uint32_t depth : depths) {
      for (CodeLog* log : logs) {
        if (auto frame = log->FrameAt(sample.stack.user[depth], time)) {
          sample.managed().placements.push_back({depth, std::move(frame)});
          break;
        }
      }
    }
  }

 private:
  void Search(const Space& space, Instant now) {
    finder_.Refresh();
    Follow(finder_.OpenJitDump(space), MakeJitDumpFormat, jit_dump_);
    Follow(finder_.OpenPerfMap(), MakePerfMapFormat, perf_map_);
    next_search_ = now + search_interval_;
    search_interval_ = std::min(search_interval_ * 3 / 2, kLastSearchInterval);
  }

  LogFinder finder_;
  std::optional<CodeLog> jit_dump_;
  std::optional<CodeLog> perf_map_;
  Instant next_search_;
  Duration search_interval_ = kFirstSearchInterval;
};

}  // namespace

Result<std::unique_ptr<Runtime>> AttachJit(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.image != nullptr) return nullptr;
  return std::make_unique<JitRuntime>(host.pid());
}

}  // namespace pilotlight
