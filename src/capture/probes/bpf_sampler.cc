#include "capture/probes/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <bit>
#include <random>
#include <unordered_set>

#include "base/file.h"
#include "capture/heap/heap_sources.h"
#include "capture/probes/kernel_tables.h"
#include "capture/probes/probe.h"
#include "capture/probes/stack_records.h"
#include "capture/probes/support.h"
#include "capture/process/members.h"
#include "capture/process/proc_fs.h"

namespace pilotlight {
namespace {

constexpr std::array kProbeMakers{MakeClockProbe, MakeCounterProbe, MakeWaitProbe,  MakeDiskProbe,
                                  MakeFaultProbe, MakeHeapProbe,    MakeTotalsProbe};

// Most records are under 100 bytes; the room is for bursts of stack copies from new processes.
std::uint32_t RingBytes(const CaptureOptions& options) {
  const std::uint64_t per_second = options.frequency * OnlineCpus().size();
  const std::uint64_t wanted = std::max<std::uint64_t>(per_second * (8 << 10), 4 << 20);
  return std::bit_floor(std::min({wanted * 3 / 2, options.memory_budget / 8, 64UL << 20}));
}

std::uint32_t RowArenaBytes(const CaptureOptions& options) {
  if (options.unwind == UnwindMode::kUser) return sizeof(KernelRow) * 2;
  return std::clamp<std::uint64_t>(options.memory_budget / 64, 1 << 20, 64 << 20);
}

// A cgroup's is its id.
std::uint64_t InodeOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

std::vector<std::string_view> NamesOf(const Probe& probe, std::vector<ProfileType>& storage) {
  storage = probe.types();
  std::vector<std::string_view> names;
  names.reserve(storage.size());
  for (const ProfileType& type : storage) names.emplace_back(type.name);
  return names;
}

class BpfSampler final : public Sampler {
 public:
  Result<> Open(const CaptureOptions& options, TypePlan& plan) {
    ASSIGN_OR_RETURN(object_, BpfObject::Open());
    Settings settings{.pid_namespace = OwnPidNamespace(),
                      .ring_bytes = RingBytes(options),
                      .page_size = static_cast<__u32>(getpagesize()),
                      .cgroup_id = InodeOf(options.target.cgroup)};
    settings.filter = options.target.kind == Target::Kind::kAll ? kFilterNone
                      : IsCgroupV2(options.target)              ? kFilterCgroup
                                                                : kFilterPids;
    for (const auto make : kProbeMakers) {
      if (auto probe = make(options, plan)) probes_.push_back(std::move(probe));
    }
    RETURN_IF_ERROR(
        KeepProbes(plan, [&](Probe& probe) { return probe.Prepare(*object_, settings); }));
    RETURN_IF_ERROR(Load(options, settings));
    RETURN_IF_ERROR(AimAt(options.target, settings));
    RETURN_IF_ERROR(
        KeepProbes(plan, [&](Probe& probe) { return probe.Attach(*object_, *tuning_); }));
    for (const auto& probe : probes_) {
      for (const auto& [kind, type] : probe->kinds()) owners_.at(kind) = {probe.get(), type};
    }
    return {};
  }

  std::vector<ProfileType> types() const override {
    std::vector<ProfileType> all;
    for (const auto& probe : probes_) std::ranges::copy(probe->types(), std::back_inserter(all));
    return all;
  }

  std::vector<int> descriptors() const override { return {ring_buffer__epoll_fd(ring_.get())}; }

  void Drain(std::vector<RawSample>& samples) override {
    drained_ = &samples;
    drained_bytes_ = 0;
    ring_buffer__consume(ring_.get());
    for (const auto& probe : probes_) probe->Drain(samples);
    if (stacks_.Rotate(Monotonic::now())) tuning_->hash_seed = random_();
  }

  void Flush(Instant now, std::vector<RawSample>& samples) override {
    Drain(samples);  // Or the thresholds would take this batch's last samples for a burst.
    for (const auto& probe : probes_) probe->Flush(now, samples);
  }

  void Conclude(Instant now, std::vector<RawSample>& samples) override {
    Drain(samples);
    for (const auto& probe : probes_) probe->Conclude(now, samples);
  }

  Instant Maintain(Instant now) override {
    Instant due = Instant::max();
    for (const auto& probe : probes_) due = std::min(due, probe->Maintain(now));
    return due;
  }

  Result<> Follow(int pid) override {
    if (pid < kMostPids) std::atomic_ref(target_pids_[pid / 64]) |= 1ULL << pid % 64;
    return {};
  }

  Result<> AddCpu(int cpu) override {
    for (const auto& probe : probes_) RETURN_IF_ERROR(probe->AddCpu(cpu));
    return {};
  }

  Result<> WatchHeap(const HeapUser& user) override {
    for (const auto& probe : probes_) RETURN_IF_ERROR(probe->WatchHeap(user));
    return {};
  }

  bool uses_bpf() const override { return true; }

  void SetRate(double share) override {
    for (const auto& probe : probes_) probe->SetRate(share);
  }

  double WatchSwitches(Instant start, double share) override {
    double least = 1;
    for (const auto& probe : probes_) least = std::min(least, probe->WatchSwitches(start, share));
    return least;
  }

  void Stop() override {
    for (const auto& probe : probes_) probe->Detach();
  }

  std::map<std::string, std::uint64_t> TakeLost() override {
    std::map<std::string, std::uint64_t> lost;
    for (std::size_t kind = 0; kind < owners_.size(); ++kind) {
      Owner& owner = owners_[kind];
      std::uint64_t total = owner.without_stack;
      for (const Counters& counts : counters_) total += counts.lost[kind];
      if (total > owner.reported) lost[std::string(owner.type)] += total - owner.reported;
      owner.reported = total;
    }
    return lost;
  }

  std::vector<Count> ReadCounts() override {
    std::vector<Count> all;
    for (const auto& probe : probes_)
      std::ranges::copy(probe->ReadCounts(), std::back_inserter(all));
    return all;
  }

  Duration kernel_time() const override { return Sum(&Counters::nanos); }
  Duration hook_time() const override { return Sum(&Counters::hook_nanos); }
  Duration pause_cost() const override {
    Duration cost{};
    for (const auto& probe : probes_) cost += probe->pause_cost();
    return cost;
  }

  void PublishRuntimes(std::uint64_t space_key, const RuntimeLayouts* layouts) override {
    const int fd = object_->MapFd("runtimes");
    if (layouts == nullptr) {
      if (with_runtimes_.erase(space_key) != 0) bpf_map_delete_elem(fd, &space_key);
    } else if (bpf_map_update_elem(fd, &space_key, layouts, BPF_ANY) == 0) {
      with_runtimes_.insert(space_key);
    }
    tuning_->runtime_count = with_runtimes_.size();
  }

  KernelTables* tables() override { return tables_ ? &*tables_ : nullptr; }

 private:
  struct Owner {
    Probe* probe = nullptr;
    std::string_view type;
    std::uint64_t without_stack = 0;
    std::uint64_t reported = 0;  // Of the lost.
  };

  Duration Sum(__u64 Counters::* nanos) const {
    Duration total{};
    for (const Counters& counts : counters_) total += Duration(counts.*nanos);
    return total;
  }

  // Drops the probes for which `step` fails, if the plan can do without their types.
  template <class Step>
  Result<> KeepProbes(TypePlan& plan, Step step) {
    for (auto& probe : probes_) {
      const Result<> outcome = step(*probe);
      std::vector<ProfileType> types;
      if (const auto excused = plan.Excuse(NamesOf(*probe, types), outcome); !excused) {
        return Fail(ErrorCode::kNotFound, "{}", excused.error().message);
      }
      if (!outcome) probe.reset();
    }
    std::erase(probes_, nullptr);
    return {};
  }

  Result<> Load(const CaptureOptions& options, const Settings& settings) {
    const std::uint32_t scratches = libbpf_num_possible_cpus() * kContextCount;
    object_->Resize("scratches", scratches);
    object_->Resize("counters", scratches);
    object_->Resize("ring", settings.ring_bytes);
    object_->Resize("rows", RowArenaBytes(options) / (2 * sizeof(KernelRow)));
    if (settings.filter == kFilterPids) object_->Enable("follow_fork");
    RETURN_IF_ERROR(object_->Load(settings));

    ASSIGN_OR_RETURN(const auto tuning, object_->Share<Tuning>("tuning"));
    tuning_ = tuning.data();
    tuning_->hash_seed = random_();
    ASSIGN_OR_RETURN(counters_, object_->Share<Counters>("counters"));
    ASSIGN_OR_RETURN(target_pids_, object_->Share<std::uint64_t>("target_pids"));
    if (options.unwind == UnwindMode::kKernel) {
      ASSIGN_OR_RETURN(CodePages pages, CodePages::Open(*object_));
      tables_.emplace(object_->MapFd("spaces"), std::move(pages));
    }
    const auto on_record = [](void* self, void* data, std::size_t size) {
      auto& sampler = *static_cast<BpfSampler*>(self);
      sampler.Read({static_cast<const char*>(data), size});
      // libbpf reads until the ring is empty. If stack copies come faster than we take them, that
      // is never, and the tables that would end them are never loaded. One ringful has all that was
      // there at the start.
      sampler.drained_bytes_ += size;
      return sampler.drained_bytes_ < sampler.ring_bytes_ ? 0 : -EAGAIN;
    };
    ring_bytes_ = settings.ring_bytes;
    ring_.reset(ring_buffer__new(object_->MapFd("ring"), on_record, this, nullptr));
    if (!ring_) return FailErrno(errno, "cannot map the BPF ring");
    return {};
  }

  Result<> AimAt(const Target& target, const Settings& settings) {
    if (settings.filter == kFilterPids) {
      ASSIGN_OR_RETURN(fork_link_, object_->Attach("follow_fork"));
    } else if (settings.filter == kFilterCgroup) {
      ASSIGN_OR_RETURN(const UniqueFd cgroup, OpenFile(target.cgroup, O_RDONLY | O_DIRECTORY));
      const std::uint32_t index = 0;
      const int fd = cgroup.get();
      if (bpf_map_update_elem(object_->MapFd("target_cgroup"), &index, &fd, BPF_ANY) != 0) {
        return FailErrno(errno, "cannot watch the cgroup {}", target.cgroup);
      }
    }
    return {};
  }

  void Read(std::string_view bytes) {
    if (bytes.front() == kRecordPage) {
      return stacks_.AddPage(*reinterpret_cast<const PageRecord*>(bytes.data()));
    }
    const auto& record = *reinterpret_cast<const SampleRecord*>(bytes.data());
    Owner& owner = owners_.at(record.kind);
    RawSample sample = SampleOf(record, stacks_.StackOf(bytes));
    if (!sample.stack) {
      ++owner.without_stack;
    } else if (owner.probe != nullptr) {
      owner.probe->Accept(record, std::move(sample), *drained_);
    }
  }

  std::unique_ptr<BpfObject> object_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_{nullptr, ring_buffer__free};
  std::size_t ring_bytes_ = 0;
  std::size_t drained_bytes_ = 0;  // In this call of Drain().
  Tuning* tuning_ = nullptr;
  std::span<Counters> counters_;
  std::span<std::uint64_t> target_pids_;
  BpfLink fork_link_;
  std::vector<std::unique_ptr<Probe>> probes_;
  std::array<Owner, std::extent_v<decltype(Counters::lost)>> owners_{};  // By SampleKind.
  std::optional<KernelTables> tables_;
  std::unordered_set<std::uint64_t> with_runtimes_;  // Space keys.
  StackRecords stacks_;
  std::vector<RawSample>* drained_ = nullptr;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

Result<std::unique_ptr<Sampler>> OpenBpfSampler(const CaptureOptions& options, TypePlan& plan) {
  RETURN_IF_ERROR(CheckBpfSupport());
  auto sampler = std::make_unique<BpfSampler>();
  RETURN_IF_ERROR(sampler->Open(options, plan));
  return sampler;
}

}  // namespace pilotlight
