#include "runtimes/hotspot/hotspot.h"

#include "profile/memory_types.h"
#include "runtimes/hotspot/inspector.h"
#include "runtimes/hotspot/live_heap.h"
#include "runtimes/hotspot/mounted_threads.h"
#include "runtimes/lock_holder.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::string_view kObjectsUnknown = "this build of the JVM does not describe its objects";

class HotSpot final : public Runtime {
 public:
  HotSpot(Jvm jvm, RuntimeHost& host)
      : jvm_(std::move(jvm)),
        host_(host),
        name_(fmt::format("HotSpot {}", jvm_.layout.version)),
        namer_(jvm_.layout, host.memory()) {
    if (jvm_.objects) inspector_.emplace(jvm_.layout, *jvm_.objects, host.memory(), namer_, locks_);
    if (jvm_.heap) live_heap_.emplace(jvm_.heap->kind(), jvm_.heap->counts_old_collections());
  }

  std::string_view name() const override { return name_; }

  bool Owns(const Space&, RuntimeAddress address) const override {
    return jvm_.layout.HeapOf(address.value) != nullptr;
  }

  std::optional<Cut> Walk(const RuntimeSample& sample) override {
    UserStack::Unfinished& rest = *sample.stack.rest;
    const std::size_t max_frames = kMaxUserFrames - sample.stack.user.size();
    const auto walk = [&](CodeCache& code) {
      Steps steps =
          FrameUnwinder(jvm_.layout, code, sample.space, rest.copy, rest.state).Walk(max_frames);
      InsertFrozenFrames(sample.managed().reader_output[kReaderHotSpot], code, max_frames, steps);
      return steps;
    };
    namer_.Begin(sample.time, rest.blocked.has_value());
    const Steps steps =
        namer_.Validated(walk).value_or(Steps{{{rest.state.pc}}, Cut::kUnknownRuntime});
    Place(steps.frames, sample);
    sample.managed().unread |= steps.cut == Cut::kUnknownRuntime;
    if (namer_.End()) host_.DrainSoon();
    if (steps.has_frozen_frames) StartReader();

    rest.state.pc = steps.native.pc;
    rest.state.sp = steps.native.sp;
    rest.state.fp = steps.native.fp;
    rest.state.bx = 0;
    rest.state.origin = kFrameCalled;
    return steps.cut;
  }

  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!reader_layout_ || !thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &*reader_layout_, sizeof *reader_layout_);
    CopyStackChunks(&context,
                    ReadWord(&context, context.thread.thread_pointer + reader_layout_->thread));
    return kReaderHotSpot;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    ManagedStack& managed = sample.managed();
    const auto& rest = sample.stack.rest;
    if (!inspector_) return;
    if (managed.allocated_class != 0) inspector_->allocations.Label(sample);
    // Even if it has woken: a monitor's first waiter does so every second, in a deadlock too.
    if (!managed.lock.empty() && rest) {
      inspector_->objects.classes().ForgetIfUnloaded();
      managed.lock = inspector_->owners.DistinctName(
          inspector_->threads.WithPthread(rest->state.thread_pointer), managed.lock);
    }
  }

  std::optional<LockHolder> HolderOf(const LockWaiter& waiter) override {
    if (!inspector_ || waiter.managed == nullptr) return std::nullopt;
    Threads& threads = inspector_->threads;
    const std::uint64_t thread = threads.WithTid(waiter.own_tid);
    if (thread == 0) return std::nullopt;
    inspector_->objects.classes().ForgetIfUnloaded();
    const auto owner = inspector_->owners.ForThread(thread);
    if (!owner || owner->unmounted != 0) return std::nullopt;
    return LockHolder{.own_tid = owner->thread == thread ? 0 : threads.TidOf(owner->thread)};
  }

  std::string NameOfThread(int tid, std::string_view kernel_name) override {
    return inspector_ ? inspector_->thread_names.Find(tid, kernel_name, Monotonic::now()) : "";
  }

  bool PollTasks(Poll& poll) override {
    // Virtual threads keep their frames in the heap, in a form that is known for x86-64.
    if (jvm_.layout.version < 21 || kIsArm64) return false;
    if (!inspector_) poll.CountFailure(memory_types::kTasks, kObjectsUnknown);
    if (!inspector_ || !inspector_->virtual_threads.Report(poll)) return false;
    StartReader();
    return true;
  }

  void PollMemory(Poll& poll) override {
    if (!jvm_.tlab_hooks) {
      poll.CountFailure("alloc", jvm_.why_no_tlab_hooks);
    } else if (poll.Wants("alloc")) {
      poll.WatchTlabs(jvm_.tlab_hooks);
    }
    if (poll.Wants(memory_types::kLiveHeap)) ReportLiveHeap(poll);
  }

  std::size_t CacheBytes() const override {
    return namer_.MemoryBytes() + (inspector_ ? inspector_->objects.classes().MemoryBytes() : 0);
  }
  void DropCaches() override {
    namer_.Clear();
    if (inspector_) inspector_->objects.classes().Clear();
  }

 private:
  void Place(std::span<const PhysicalFrame> frames, const RuntimeSample& sample) {
    std::vector<RuntimeAddress>& user = sample.stack.user;
    ManagedStack& managed = sample.managed();
    const bool is_innermost = managed.placements.empty();
    for (const PhysicalFrame& frame : frames) {
      managed.placements.push_back(
          {static_cast<std::uint32_t>(user.size()), namer_.Name(frame, managed.unread)});
      user.push_back({frame.pc});
    }
    if (is_innermost && user.size() > frames.size()) {
      const Site* site = frames.front().site;
      managed.lock = locks_.Name(managed.placements, site != nullptr && site->enters_monitor);
    }
  }

  // Only a program with virtual threads pays for it.
  void StartReader() {
    constexpr int kMaxAttempts = 8;
    if (reader_layout_ || !inspector_ || reader_attempts_ == kMaxAttempts) return;
    ++reader_attempts_;
    reader_layout_ = FindReaderLayout(jvm_.layout, inspector_->objects, inspector_->threads);
    if (reader_layout_) host_.Publish(kReaderHotSpot, *reader_layout_);
  }

  void ReportLiveHeap(Poll& poll) {
    const ProcessMemory& memory = host_.memory();
    if (!jvm_.heap) return poll.CountFailure(memory_types::kLiveHeap, "its collector is not known");
    const bool was_collecting = jvm_.heap->IsCollecting(memory);
    const std::optional<HeapUse> use = jvm_.heap->Read(memory);
    if (!was_collecting && !jvm_.heap->IsCollecting(memory)) {
      if (!use) return poll.CountFailure(memory_types::kLiveHeap, "its sizes make no sense");
      live_heap_->Observe(*use, jvm_.heap->Uptime(memory));
    }
    if (!live_heap_->bytes()) return;
    PolledSample sample{memory_types::kLiveHeap, Value::Exact(*live_heap_->bytes())};
    if (!live_heap_->is_confirmed()) {
      sample.labels = {{memory_types::kConfirmedLabel, std::string(memory_types::kUnconfirmed)}};
    }
    poll.Add(std::move(sample));
    poll.Add({memory_types::kHeapLimit, Value::Exact(jvm_.heap->limit())});
  }

  const Jvm jvm_;
  RuntimeHost& host_;
  std::string name_;
  FrameNamer namer_;
  LockNamer locks_;
  std::optional<Inspector> inspector_;
  std::optional<LiveHeap> live_heap_;
  std::optional<HotSpotLayout> reader_layout_;
  int reader_attempts_ = 0;
};

void FindAllocator(const LoadedBinary& libjvm, Fields fields, Jvm& jvm) {
  if (!jvm.objects) {
    jvm.why_no_tlab_hooks = kObjectsUnknown;
  } else if (!fields.IsOn("UseTLAB")) {
    jvm.why_no_tlab_hooks = "each object would hit a probe; leave out -XX:-UseTLAB";
  } else {
    jvm.tlab_hooks = FindTlabHooks(libjvm, *jvm.objects);
    jvm.why_no_tlab_hooks =
        "its allocator was not found; use a libjvm.so that has its symbol table";
  }
}

}  // namespace

std::unique_ptr<Runtime> MakeRuntime(Jvm jvm, RuntimeHost& host) {
  return std::make_unique<HotSpot>(std::move(jvm), host);
}

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.Find("gHotSpotVMStructs") == 0) return nullptr;
  const VmTables tables = ReadVmTables(binary, host.memory());
  ASSIGN_OR_RETURN(Layout layout, ReadLayout(tables, host.memory()));
  layout.stub_list = binary.Find("_ZN12StubCodeDesc5_listE");
  const Fields fields(tables, host.memory());
  Jvm jvm{layout, ReadObjectLayout(fields, layout.version), HeapReader::Open(fields)};
  FindAllocator(binary, fields, jvm);
  host.WatchOwnLocks();
  host.DrainSoon();
  return MakeRuntime(std::move(jvm), host);
}

}  // namespace pilotlight::hotspot
