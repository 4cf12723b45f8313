#include "runtimes/python/python_runtime.h"

#include "base/text.h"
#include "runtimes/eval_loop.h"
#include "runtimes/python/asyncio_loops.h"
#include "runtimes/python/frame_cache.h"
#include "runtimes/python/interleave.h"
#include "runtimes/python/reader.h"
#include "runtimes/python/task_poller.h"
#include "runtimes/python/thread_locks.h"
#include "runtimes/python/thread_names.h"
#include "runtimes/python/versions.h"

namespace pilotlight::python {
namespace {

static_assert(sizeof(PythonWalk) <= sizeof(ReaderContext::memory));

// Stands for code that was freed before it could be read, so that its callers keep their places.
const FrameCache::Frame& GoneFrame() {
  static const FrameCache::Frame frame =
      std::make_shared<ManagedFrame>(kLibrary, std::vector<LineText>{{"[unread Python code]"}});
  return frame;
}

// The collector's own functions have no names in a stripped binary.
const FrameCache::Frame& CollectorFrame() {
  static const FrameCache::Frame frame =
      std::make_shared<ManagedFrame>(kLibrary, std::vector<LineText>{{"[garbage collection]"}});
  return frame;
}

// Removes it from the end of `output`.
std::optional<PythonLockWait> TakeLockWait(std::span<const std::uint64_t>& output) {
  constexpr std::size_t kWords = sizeof(PythonLockWait) / 8;
  if (output.size() < kWords) return std::nullopt;
  PythonLockWait wait{};
  std::memcpy(&wait, output.last(kWords).data(), sizeof wait);
  output = output.first(output.size() - kWords);
  return wait;
}

bool IsInGreenlet(const Space& space, RuntimeAddress address) {
  const Space::Mapping* mapping = space.Find(address);
  return mapping != nullptr && mapping->file &&
         BaseName(mapping->file->path).starts_with("_greenlet.");
}

class PythonRuntime final : public Runtime {
 public:
  PythonRuntime(const PythonLayout& layout, EvalLoop loop, RuntimeHost& host)
      : layout_(layout),
        name_(fmt::format("CPython 3.{}{}", layout.minor, layout.header_growth != 0 ? "t" : "")),
        loop_(std::move(loop)),
        frames_(layout_, host),
        objects_(layout_, host.memory()),
        thread_names_(objects_, host.pid()),
        loops_(objects_, live_frames_, host.pid()) {}

  std::string_view name() const override { return name_; }

  // Python's frames are not on the stack, so a copy of that is no use once the thread has run on.
  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &layout_, sizeof layout_);
    ReadPythonFrames(&context);
    return kReaderPython;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    ManagedStack& managed = sample.managed();
    NativeStack native = NativeStackOf(sample.stack);
    const auto& output = managed.reader_output[kReaderPython];
    std::uint64_t status = kPythonUnreadable;
    if (output && !output->empty()) status = output->back();
    if ((status & kPythonAtGil) != 0) managed.lock = "GIL";
    if ((status & kPythonUnreadable) != 0) {
      managed.unread |= !native.loops.empty();
      return;
    }

    std::span<const std::uint64_t> words = std::span(*output).first(output->size() - 1);
    const auto wait = (status & kPythonAtLock) != 0 ? TakeLockWait(words) : std::nullopt;
    PythonStack python = NameFrames(words, managed.unread);
    if (wait && !python.frames.empty() && python.frames.front().frame) {
      thread_locks_.Identify(*wait, *python.frames.front().frame, managed);
    }
    if ((status & kPythonCollecting) != 0 && !python.frames.empty()) {
      python.frames.insert(python.frames.begin(), {0, CollectorFrame()});
    }
    python.too_deep = (status & kPythonTooDeep) != 0;
    if (python.calls() != native.loops.size() || native.cut != Cut::kWhole) {
      for (std::uint32_t depth = 0; depth < native.size; ++depth) {
        if (IsInGreenlet(sample.space, sample.stack.user[depth])) native.greenlets.push_back(depth);
      }
    }
    const std::optional<Cut> cut = Interleave(python, native, managed.placements);
    sample.stack.cut = cut.value_or(native.cut);
    managed.unread |= !cut;
  }

  bool PollTasks(Poll& poll) override {
    if (!knows_objects()) return false;
    const bool has_tasks = tasks_.PollTasks(poll);
    return (poll.Wants("offcpu") && loops_.PollLoops(poll)) || has_tasks;
  }

  std::optional<LockHolder> HolderOf(const LockWaiter& waiter) override {
    return knows_objects() ? thread_locks_.HolderOf(waiter) : std::nullopt;
  }

  std::string NameOfThread(int tid, std::string_view kernel_name) override {
    return knows_objects() ? thread_names_.NameOf(tid, kernel_name) : "";
  }

  std::size_t CacheBytes() const override { return frames_.MemoryBytes(); }
  void DropCaches() override { frames_.Clear(); }

 private:
  // Of a free-threaded build, only frames are read.
  bool knows_objects() const { return layout_.header_growth == 0; }

  NativeStack NativeStackOf(const UserStack& stack) const {
    NativeStack native{static_cast<std::uint32_t>(stack.user.size()), stack.cut};
    for (std::uint32_t depth = 0; depth < native.size; ++depth) {
      if (loop_.Contains(stack.user[depth])) native.loops.push_back(depth);
    }
    return native;
  }

  PythonStack NameFrames(std::span<const std::uint64_t> output, bool& unread) {
    PythonStack stack;
    stack.frames.reserve(output.size());
    for (std::uint32_t call = 0; !output.empty();) {
      const RawFrame raw = RawFrame::Take(output);
      std::optional<FrameCache::Frame> frame = frames_.Find(raw);
      unread |= !frame;
      stack.frames.push_back({call, std::move(frame).value_or(GoneFrame())});
      if (raw.is_entry) ++call;
    }
    return stack;
  }

  PythonLayout layout_;
  std::string name_;
  EvalLoop loop_;
  FrameCache frames_;
  Objects objects_;
  LiveFrames live_frames_{objects_, frames_};
  LockNames lock_names_{objects_};
  ThreadLocks thread_locks_{objects_, live_frames_, lock_names_};
  TaskPoller tasks_{objects_, live_frames_, lock_names_};
  ThreadNames thread_names_;
  AsyncioLoops loops_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  if (!IsCPython(binary)) return nullptr;
  ASSIGN_OR_RETURN(const PythonLayout layout, FindLayout(binary, host.memory()));
  ASSIGN_OR_RETURN(EvalLoop loop,
                   EvalLoop::Find(binary, "_PyEval_EvalFrameDefault", host.memory()));
  host.Publish(kReaderPython, layout);
  host.WatchOwnLocks();
  host.DrainSoon();
  return std::make_unique<PythonRuntime>(layout, std::move(loop), host);
}

}  // namespace pilotlight::python
