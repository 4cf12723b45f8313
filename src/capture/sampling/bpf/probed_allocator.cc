#include "capture/sampling/bpf/probed_allocator.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/model/allocation.h"
#include "capture/sampling/bpf/uprobe.h"

// One instruction that the kernel emulates, and one that it steps through.
#ifdef __aarch64__
asm(".pushsection .text\n.balign 4\npilotlight_probed_first: b pilotlight_probed_second\n"
    "pilotlight_probed_second: mov x9, x9\n ret\n.popsection");
#else
asm(".pushsection .text\npilotlight_probed_first: push %rbx\n pop %rbx\n"
    "pilotlight_probed_second: ret\n.popsection");
#endif
extern "C" [[gnu::visibility("hidden")]] void pilotlight_probed_first();
extern "C" [[gnu::visibility("hidden")]] void pilotlight_probed_second();

namespace pilotlight {
namespace {

// Removing the busy probes takes about as long, so shorter bursts would be mostly that.
constexpr Duration kBurst = 200ms;
// After a burst, frees are watched for as long as that costs no more than another.
constexpr Duration kFreesAlone = 3s;
constexpr double kBusyShare = 0.01;  // Of all probes' cost.

constexpr std::uint64_t kFirstInterval = 4 << 10;
constexpr std::uint64_t kShortestInterval = 64;
constexpr std::uint64_t kLongestInterval = 64 << 10;  // Or large blocks would crowd out a leak.
constexpr Duration kAdjustmentGap = 200ms;
constexpr std::uint64_t kSamplesPerAdjustment = 150;
constexpr std::size_t kBlocksPerDoubling = 2048;

Duration Times(Duration length, double factor) {
  return std::chrono::duration_cast<Duration>(length * factor);
}

// The least of several rounds, which is one that was not interrupted.
Duration TimeACall() {
  constexpr int kCalls = 20;
  Duration least = Duration::max();
  for (int round = 0; round < 10; ++round) {
    const Instant start = Monotonic::now();
    for (int call = 0; call < kCalls; ++call) pilotlight_probed_first();
    least = std::min(least, (Monotonic::now() - start) / kCalls);
  }
  return least;
}

}  // namespace

Result<UprobeCosts> UprobeCosts::Measure(BpfObject& object, BackgroundThread& background) {
  ASSIGN_OR_RETURN(const UniqueFd program, OpenFile("/proc/self/exe", O_RDONLY));
  const std::vector<CodeMapping> code = ParseCodeMappings(ReadProcFile(getpid(), "maps"));
  auto links = std::make_shared<std::vector<BpfLink>>();
  const auto add_and_time = [&](void (*instruction)()) -> Result<Duration> {
    const auto address = reinterpret_cast<std::uintptr_t>(instruction);
    const auto mapping = std::ranges::find_if(code, [&](const CodeMapping& each) {
      return each.start.value <= address && address < each.end.value;
    });
    if (mapping == code.end()) return Fail("cannot find our own code");
    const UprobeSite site{.file = program.get(),
                          .offset = {address - mapping->start.value + mapping->offset.value},
                          .pid = getpid(),
                          .cookie = AllocatorCookie(kCalibrationSlot, kRoleAllocate, 0)};
    ASSIGN_OR_RETURN(links->emplace_back(), AttachUprobe(object, kAllocatorProgram, site));
    return TimeACall();
  };
  ASSIGN_OR_RETURN(const Duration first, add_and_time(pilotlight_probed_first));
  ASSIGN_OR_RETURN(const Duration both, add_and_time(pilotlight_probed_second));
  background.Run([links] { links->clear(); }, [] {});
  return UprobeCosts{first, std::max(both - first, first)};
}

ProbedAllocator::ProbedAllocator(BpfObject& object, BackgroundThread& background, UprobeCosts costs,
                                 int pid, std::size_t slot, ProbedProcess& shared,
                                 std::vector<AllocatorSource::Site> sites)
    : object_(object),
      background_(background),
      costs_(costs),
      pid_(pid),
      slot_(slot),
      shared_(shared),
      links_(std::make_shared<Links>()),
      phase_start_(Monotonic::now()),
      last_call_(phase_start_),
      allowance_(kBurst),
      interval_(kFirstInterval) {
  // Entries first, so that each return can refer to its own. Functions may share returns.
  std::ranges::stable_partition(sites, [](const auto& site) { return site.role != kRoleReturn; });
  std::vector<AllocatorSource::Site>& kept = links_->sites;
  for (const AllocatorSource::Site& site : sites) {
    const auto position = [&](auto matches) -> std::size_t {
      const auto is_it = [&](const auto& other) {
        return other.binary == site.binary && matches(other);
      };
      return std::ranges::find_if(kept, is_it) - kept.begin();
    };
    const std::size_t at = position([&](const auto& other) { return other.offset == site.offset; });
    if (at == kMaxProbedSites) continue;
    if (at == kept.size()) {
      kept.push_back(site);
      functions_.emplace_back();
    }
    functions_[at].push_back(
        position([&](const auto& other) { return other.function == site.function; }));
  }
  links_->links.resize(kept.size());
  attached_.resize(kept.size());
  counted_hits_.resize(kept.size());
  spent_.resize(kept.size());
  shared_ = {};
  AttachWanted();
}

ProbedAllocator::~ProbedAllocator() {
  shared_.interval = 0;
  Sites order(spent_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [this](std::size_t at) { return counted_hits_[at]; });
  background_.Run(
      [links = std::move(links_), order] {
        for (const std::size_t at : order) links->links[at].reset();
      },
      [] {});
}

void ProbedAllocator::Maintain(Instant now, std::size_t live) {
  const Duration elapsed = now - std::exchange(last_call_, now);
  const Duration cost = Charge(elapsed);
  if (phase_ == Phase::kSampling) {
    status_.sampled += elapsed;
    cost_while_sampling_ += cost;
    status_.busy_share = ToSeconds(cost_while_sampling_) / ToSeconds(status_.sampled + 1ns);
    AdjustInterval(now, live);
    if (allowance_ < 0ns) return Enter(Phase::kWindingDown, now);
  }
  if (*jobs_ != 0) return;
  status_.error = links_->error;
  switch (phase_) {
    case Phase::kAttaching:
      // Without every probe on frees, their blocks would seem to leak.
      return Enter(status_.error ? Phase::kDetaching : Phase::kSampling, now);
    case Phase::kSampling:
      return AttachWanted();
    case Phase::kWindingDown:
      return Enter(Phase::kWatchingFrees, now);
    case Phase::kWatchingFrees:
      if (now - phase_start_ >= kFreesAlone || status_.cost - cost_before_phase_ >= kBurst) {
        Enter(Phase::kDetaching, now);
      }
      return;
    case Phase::kDetaching:
      return Enter(Phase::kPaused, now);
    case Phase::kPaused:
      if (allowance_ == kBurst) return Enter(Phase::kAttaching, now);
      // A probe that was quiet beside the others can be busy once the program runs at full speed.
      if (status_.cost - cost_before_phase_ >= kBurst) Enter(Phase::kDetaching, now);
      return;
  }
}

void ProbedAllocator::Enter(Phase phase, Instant now) {
  const Duration lasted = now - std::exchange(phase_start_, now);
  phase_ = phase;
  cost_before_phase_ = status_.cost;
  if (phase == Phase::kAttaching) {
    std::ranges::fill(spent_, 0ns);
    AttachWanted();
  } else if (phase == Phase::kSampling) {
    // These samples stand for the pause before them too. They will last about as the last did.
    const double share =
        last_sampling_ == 0ns
            ? 1
            : ToSeconds(last_sampling_) / ToSeconds(last_sampling_ + (now - last_sampling_end_));
    shared_.kept = std::max<std::uint64_t>(std::llround(share * Allocation::kAllKept), 1);
    shared_.interval = interval_;
    adjusted_ = now;
    adjusted_samples_ = shared_.samples;
  } else if (phase == Phase::kWindingDown) {
    shared_.interval = 0;
    last_sampling_ = lasted;
    last_sampling_end_ = now;
    DetachBusy(/*frees=*/false);
  } else if (phase == Phase::kDetaching) {
    status_.last_pause = now;
    DetachBusy(/*frees=*/true);
  }
}

Duration ProbedAllocator::Charge(Duration elapsed) {
  const std::uint64_t nanos = shared_.sample_nanos;
  Duration cost(nanos - std::exchange(counted_nanos_, nanos));
  for (std::size_t at = 0; at < spent_.size(); ++at) {
    const std::uint64_t hits = shared_.hits[at];
    const Duration each = links_->sites[at].is_stepped ? costs_.stepped : costs_.emulated;
    const Duration added = each * static_cast<std::int64_t>(hits - counted_hits_[at]);
    counted_hits_[at] = hits;
    spent_[at] += added;
    cost += added;
  }
  cost = std::min(cost, elapsed);  // Threads pay side by side.
  status_.cost += cost;
  allowance_ = std::min(allowance_ + Times(elapsed, kProbeBudget) - cost, kBurst);
  return cost;
}

void ProbedAllocator::AdjustInterval(Instant now, std::size_t live) {
  const std::uint64_t samples = shared_.samples - adjusted_samples_;
  if (samples < 2 * kSamplesPerAdjustment && now - adjusted_ < kAdjustmentGap) return;
  if (samples > kSamplesPerAdjustment) interval_ *= 2;
  if (samples < kSamplesPerAdjustment / 3) interval_ /= 2;
  const std::uint64_t shortest = kShortestInterval << std::min(live / kBlocksPerDoubling, 24UL);
  interval_ = std::max(std::min(interval_, kLongestInterval), shortest);
  shared_.interval = interval_;
  adjusted_ = now;
  adjusted_samples_ += samples;
}

// Each probe takes tens of milliseconds to remove, so a rare function gets those on its returns
// only once it has been called.
void ProbedAllocator::AttachWanted() {
  const auto is_used = [this](std::size_t entry) {
    return entry < counted_hits_.size() &&
           (links_->sites[entry].is_common || counted_hits_[entry] != 0);
  };
  Sites wanted;
  for (std::size_t at = 0; at < attached_.size(); ++at) {
    if (attached_[at]) continue;
    if (links_->sites[at].role != kRoleReturn || std::ranges::any_of(functions_[at], is_used)) {
      attached_[at] = true;
      wanted.push_back(at);
    }
  }
  if (wanted.empty()) return;
  ++*jobs_;
  background_.Run(
      [&object = object_, links = links_, wanted, pid = pid_, slot = slot_] {
        for (const std::size_t at : wanted) {
          const AllocatorSource::Site& site = links->sites[at];
          auto link = AttachUprobe(object, kAllocatorProgram,
                                   {.file = site.binary->fd.get(),
                                    .offset = site.offset,
                                    .pid = pid,
                                    .cookie = AllocatorCookie(slot, site.role, at)});
          if (link) links->links[at] = std::move(*link);
          if (!link && site.role != kRoleReturn) links->error = link.error();
        }
      },
      [jobs = jobs_] { --*jobs; });
}

void ProbedAllocator::DetachBusy(bool frees) {
  const Duration least = Times(std::reduce(spent_.begin(), spent_.end()), kBusyShare);
  Sites busy;
  for (std::size_t at = 0; at < attached_.size(); ++at) {
    const AllocatorRole role = links_->sites[at].role;
    if (attached_[at] && spent_[at] > least &&
        (frees || (role != kRoleFree && role != kRoleResize))) {
      attached_[at] = false;
      busy.push_back(at);
    }
  }
  std::ranges::sort(busy, std::greater(), [this](std::size_t at) { return spent_[at]; });
  ++*jobs_;
  background_.Run(
      [links = links_, busy] {
        for (const std::size_t at : busy) links->links[at].reset();
      },
      [jobs = jobs_] { --*jobs; });
}

}  // namespace pilotlight
