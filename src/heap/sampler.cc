#include "heap/sampler.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <ctime>

#include "heap/live_table.h"
#include "heap/marker.h"
#include "heap/next.h"
#include "heap/random.h"

// Defined by the runtime of every sanitizer.
extern "C" [[gnu::weak]] void __sanitizer_set_report_path(const char* path);

// AddressSanitizer would refuse to start behind us, though we pass every call on to it.
extern "C" PILOTLIGHT_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

namespace pilotlight::heap {

constinit thread_local std::uint64_t bytes_until_sample = 0;
constinit thread_local bool ignores_mappings = false;

namespace {

// The interval doubles for each so many live samples, so no heap outgrows the table.
constexpr std::uint32_t kBlocksPerDoubling = 8192;
constexpr std::uint32_t kMappingsPerDoubling = 256;
// A mapping costs system calls anyway, and a small one may grow large by mremap.
constexpr std::uint64_t kMappingIntervalDivisor = 128;
// What a call site may allocate in a second before its sampling rate is halved.
constexpr std::uint64_t kFullRateBytes = 128 << 20;
constexpr std::uint64_t kMinFullRateSamples = 16;

struct ThreadState {
  Random random;
  std::uint32_t interval = 0;  // The mean that bytes_until_sample was drawn with; zero at first.
  bool sampling = false;
};

constinit thread_local ThreadState thread;
constinit std::atomic<bool> started;
constinit std::atomic<std::uint64_t> asked_interval = kDefaultInterval;
constinit std::atomic<std::uint64_t> seeds;
// For each call site, the present second in the upper half and its samples in the lower.
constinit std::atomic<std::uint64_t> site_counts[1024];

// Digits, then perhaps K, M or G. Zero if it is anything else.
std::uint64_t ParseInterval(const char* text) {
  std::uint64_t bytes = 0;
  for (; *text >= '0' && *text <= '9'; ++text) {
    bytes = std::min(bytes * 10 + (*text - '0'), kLongestInterval);
  }
  switch (*text | ' ') {
    case 'k':
      return bytes << 10;
    case 'm':
      return bytes << 20;
    case 'g':
      return bytes << 30;
    default:
      return *text == '\0' ? bytes : 0;
  }
}

// Not by getenv, which shells replace with one that allocates.
void ReadInterval() {
  const std::size_t length = kIntervalVariable.size();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, kIntervalVariable.data(), length) != 0) continue;
    const std::uint64_t bytes = (*entry)[length] == '=' ? ParseInterval(*entry + length + 1) : 0;
    if (bytes != 0) asked_interval = std::clamp(bytes, kShortestInterval, kLongestInterval);
  }
}

// Other libraries' constructors run before ours, and allocate.
void StartOnce() {
  if (started.exchange(true)) return;
  seeds = Scramble(getpid());
  ReadInterval();
  InstallBreakpointPage();
  std::atomic_ref(pilotlight_heap_table.header.magic).store(Table::kMagic);
}

// Or every child would sample the same allocations, under the same ids.
void ReseedAfterFork() {
  seeds += Scramble(getpid());
  thread.interval = 0;
  bytes_until_sample = 0;
}

[[gnu::constructor]] void Start() {
  StartOnce();
  ReadInterval();  // The first allocation can precede even the environment.
  // What glibc's pthread_atfork calls. Were we linked to it, no musl program would start.
  using Handler = void (*)();
  using Register = int (*)(Handler prepare, Handler parent, Handler child, void* library);
  using MuslRegister = int (*)(Handler prepare, Handler parent, Handler child);
  if (void* in_glibc = FindOptional("__register_atfork")) {
    reinterpret_cast<Register>(in_glibc)(nullptr, nullptr, ReseedAfterFork, nullptr);
  } else if (void* in_musl = FindOptional("pthread_atfork")) {
    reinterpret_cast<MuslRegister>(in_musl)(nullptr, nullptr, ReseedAfterFork);
  }
}

std::uint32_t Widened(std::uint64_t interval, std::uint32_t doublings) {
  return std::min(interval << std::min(doublings, 30U), kLongestInterval);
}

void Rewind() {
  thread.interval = Widened(asked_interval, LiveBlockCount() / kBlocksPerDoubling);
  bytes_until_sample = thread.random.Exponential(thread.interval);
}

// One pass through the sampler. A signal handler that allocates meanwhile is not sampled. Nor is a
// program with a sanitizer, which allocates before the libc functions that it replaces can be
// called.
class SamplingScope {
 public:
  SamplingScope() : granted_(!thread.sampling && __sanitizer_set_report_path == nullptr) {
    if (!granted_) return;
    thread.sampling = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now_);  // Never a system call.
    thread.random.Stir(now_.tv_sec << 30 | now_.tv_nsec);
    if (thread.interval != 0) return;
    StartOnce();
    thread.random.Stir(++seeds ^ reinterpret_cast<std::uintptr_t>(&thread));
    Rewind();
    first_ = true;
  }
  SamplingScope(const SamplingScope&) = delete;
  SamplingScope& operator=(const SamplingScope&) = delete;
  ~SamplingScope() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (granted_) thread.sampling = false;
  }

  bool granted() const { return granted_; }
  bool is_threads_first() const { return first_; }

  // Tells the profiler of an allocation that chance has picked, unless its call site's lower rate
  // drops it.
  std::optional<AllocationInfo> Take(std::uint64_t size, std::uint32_t interval,
                                     const void* caller) const {
    const AllocationInfo info{thread.random.Next(), size, interval, Halvings(size, caller)};
    if (thread.random.Next() % (1U << info.halvings) != 0) return std::nullopt;
    ReportAllocation(info);
    return info;
  }

 private:
  // A loop round a large malloc would pay for a stack each time. So a site's samples grow only with
  // the logarithm of its rate, while a slow leak beside it keeps all of its own. The depth of the
  // stack tells most callers of a wrapper apart.
  std::uint32_t Halvings(std::uint64_t size, const void* caller) const {
    const std::uint64_t site = Scramble(reinterpret_cast<std::uintptr_t>(caller)) ^
                               reinterpret_cast<std::uintptr_t>(this) << 8 ^ std::bit_width(size);
    std::atomic<std::uint64_t>& counter = site_counts[Scramble(site) % std::size(site_counts)];
    const std::uint64_t second = static_cast<std::uint64_t>(now_.tv_sec) << 32;
    const std::uint64_t seen = counter.load(std::memory_order_relaxed);
    const std::uint64_t count = seen >> 32 == second >> 32 ? seen - second : 0;
    counter.store(second + count + 1, std::memory_order_relaxed);
    const std::uint64_t unthinned = std::max(kFullRateBytes / asked_interval, kMinFullRateSamples);
    return std::min<std::uint32_t>(std::bit_width(count / unthinned + 1) - 1, kMaxHalvings);
  }

  bool granted_;
  bool first_ = false;
  timespec now_{};
};

}  // namespace

void SampleBlock(const void* block, std::size_t size, const void* caller) {
  const SamplingScope scope;
  if (!scope.granted() || (scope.is_threads_first() && !CountDown(size))) return;
  const std::uint32_t interval = thread.interval;
  Rewind();
  if (block == nullptr) return;
  if (const auto info = scope.Take(size, interval, caller)) AddBlock(block, *info);
}

std::uint64_t DrawGap() {
  const SamplingScope scope;
  return scope.granted() ? thread.random.Exponential(thread.interval) : kLongestInterval;
}

void OfferMapping(PageRange range, const void* caller) {
  const SamplingScope scope;
  // An allocator's memory counts when it is handed out.
  if (!scope.granted() || ignores_mappings || IsInAllocator(caller)) return;
  const std::uint32_t interval =
      Widened(asked_interval / kMappingIntervalDivisor, LiveMappingCount() / kMappingsPerDoubling);
  if (range.bytes() <= thread.random.Exponential(interval)) return;
  if (const auto info = scope.Take(range.bytes(), interval, caller)) AddMapping(range, *info);
}

}  // namespace pilotlight::heap
