#include "capture/sampling/bpf/waits/thread_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/sampling/bpf/stack_records.h"
#include "capture/sampling/bpf/waits/blocked_stack.h"
#include "capture/sampling/bpf/waits/scheduler_frames.h"
#include "capture/sampling/bpf/waits/wait_sample_builder.h"

namespace pilotlight {
namespace {

constexpr std::size_t kBufferBytes = 24 << 10;  // A little less than the kernel's own.
constexpr std::size_t kRingBytesPerCpu = 64 << 10;

// Runs an iterator over one thread.
bool ReadOnce(const UniqueFd& link, std::span<char> record) {
  const UniqueFd output(bpf_iter_create(link.get()));
  return output && read(output.get(), record.data(), record.size()) == std::ssize(record);
}

bool ReadOnce(const UniqueFd& link, ThreadRecord& record) {
  return ReadOnce(link, {reinterpret_cast<char*>(&record), sizeof record});
}

UniqueFd IteratorOverThread(int program, int tid) {
  bpf_iter_link_info thread{};
  thread.task.tid = tid;
  bpf_link_create_opts options{};
  options.sz = sizeof options;
  options.iter_info = &thread;
  options.iter_info_len = sizeof thread;
  return UniqueFd(bpf_link_create(program, 0, BPF_TRACE_ITER, &options));
}

}  // namespace

ThreadReader::ThreadReader(BpfObject& object, WaitSubjects& subjects, RustRwLocks& rust_rwlocks)
    : object_(object),
      subjects_(subjects),
      rust_rwlocks_(rust_rwlocks),
      state_ring_(nullptr, ring_buffer__free),
      buffer_(kBufferBytes) {}

void ThreadReader::Prepare(BpfObject& object, bool samples_holders) {
  object.Enable("look_at_threads");
  object.Enable("read_thread");
  object.Enable("find_orc_table");
  object.Enable("mark_lock_wait");
  if (samples_holders) object.Enable("sample_running");
  object.Resize("state_ring", std::bit_ceil(kRingBytesPerCpu * OnlineCpus().size()));
}

Result<> ThreadReader::Attach() {
  bpf_test_run_opts once{.sz = sizeof once};
  bpf_prog_test_run_opts(object_.ProgramFd("find_orc_table"), &once);
  ASSIGN_OR_RETURN(looks_, object_.Attach("look_at_threads"));
  ASSIGN_OR_RETURN(const auto lists, object_.Share<WatchList>("watch_list"));
  watch_list_ = lists.data();
  const auto on_record = [](void* self, void* data, std::size_t size) {
    std::vector<StateSample>& taken = *static_cast<ThreadReader*>(self)->taken_;
    const auto* first = static_cast<const StateSample*>(data);
    taken.insert(taken.end(), first, first + size / sizeof *first);
    return 0;
  };
  state_ring_.reset(ring_buffer__new(object_.MapFd("state_ring"), on_record, this, nullptr));
  if (!state_ring_) return FailErrno(errno, "cannot map the BPF ring of threads' states");
  return {};
}

void ThreadReader::Look(const Visit& visit) {
  const UniqueFd output(bpf_iter_create(bpf_link__fd(looks_.get())));
  for (std::size_t filled = 0; output;) {
    // Before the read, so that a thread which is said to be blocked was so at this time.
    const Instant now = Monotonic::now();
    const ssize_t added = read(output.get(), buffer_.data() + filled, buffer_.size() - filled);
    // The kernel pauses after a million tasks without output.
    if (added < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (added <= 0) return;
    std::string_view rest(buffer_.data(), filled + added);
    LookHeader header;
    ThreadLook look;
    while (rest.size() >= sizeof header) {
      std::memcpy(&header, rest.data(), sizeof header);
      const std::size_t size = sizeof header + (header.has_changed != 0 ? sizeof look : 0);
      if (rest.size() < size) break;
      std::memcpy(&look, rest.data() + sizeof header, size - sizeof header);
      rest.remove_prefix(size);
      visit(static_cast<int>(header.tid), now, header.has_changed != 0 ? &look : nullptr);
    }
    std::memmove(buffer_.data(), rest.data(), filled = rest.size());
  }
}

void ThreadReader::Watch(std::span<const WatchedThread> threads) {
  threads = threads.first(std::min<std::size_t>(threads.size(), kMaxWatchedThreads));
  const std::size_t half = 1 - watch_list_->extent % 2;
  std::ranges::copy(threads, watch_list_->threads + half * kMaxWatchedThreads);
  std::atomic_ref(watch_list_->extent).store(2 * threads.size() + half);
}

void ThreadReader::TakeStates(std::vector<StateSample>& states) {
  states.clear();
  taken_ = &states;
  ring_buffer__consume(state_ring_.get());
}

std::optional<ThreadReading> ThreadReader::Read(int tid) {
  const UniqueFd link = IteratorOverThread(object_.ProgramFd("read_thread"), tid);
  ThreadRecord before;
  object_.tuning().reads_whole_thread = 0;
  if (!link || !ReadOnce(link, before)) return std::nullopt;
  if (before.look.sample.state == kThreadRunning) return ThreadReading{before.look};
  std::shared_ptr<RawStack> stack = CopyUserStack(tid, before.blocked);

  ThreadRecord after;
  object_.tuning().reads_whole_thread = 1;
  if (!ReadOnce(link, after)) return std::nullopt;
  ThreadReading reading{after.look};
  // Some threads never rest for as long as a copy takes. One that is back in the same system call
  // at the same depth, microseconds later, is going round a loop below frames that have stayed.
  const StateSample& first = before.look.sample;
  const StateSample& second = after.look.sample;
  const bool is_still = first.switches == second.switches;
  const bool is_back = first.site != 0 && before.blocked.state.sp == after.blocked.state.sp &&
                       first.site == second.site && second.time - first.time < 100'000;
  if (second.state == kThreadRunning || (!is_still && !is_back)) return reading;

  const BlockedRecord& blocked = after.blocked;
  if (is_still && stack->rest) {
    stack->rest->blocked = {tid, blocked.switches, second.state != kThreadBlocked};
  }
  stack->kernel = KernelFramesOf(blocked);
  auto details = std::bit_cast<WaitDetails>(blocked.sample.details);
  if (const std::uint64_t futex = RustLockOf(blocked, rust_rwlocks_)) SetLock(futex, details);
  RawSample& sample = reading.sample.emplace(SampleOf(blocked.sample, std::move(stack)));
  sample.wait = WaitInfoOf(details, subjects_);
  sample.earlier = sample.span = Duration(second.time - after.look.stopped);
  sample.value = Value::Exact(sample.span.count());
  return reading;
}

bool ThreadReader::SampleRunning(const ThreadLook& look) {
  const std::uint64_t tid = look.sample.tid;
  bpf_test_run_opts options{};
  options.sz = sizeof options;
  options.ctx_in = &tid;
  options.ctx_size_in = sizeof tid;
  options.flags = BPF_F_TEST_RUN_ON_CPU;
  options.cpu = look.cpu;
  return bpf_prog_test_run_opts(object_.ProgramFd("sample_running"), &options) == 0 &&
         options.retval != 0;
}

void ThreadReader::MarkLockWait(int tid) {
  char nothing = 0;
  ReadOnce(IteratorOverThread(object_.ProgramFd("mark_lock_wait"), tid), {&nothing, 1});
}

}  // namespace pilotlight
