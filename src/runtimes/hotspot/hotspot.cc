#include "runtimes/hotspot/hotspot.h"

#include "runtimes/hotspot/frame_unwinder.h"
#include "runtimes/hotspot/locks.h"

namespace pilotlight::hotspot {
namespace {

#ifdef UNWIND_ARM64
constexpr bool kKnowsFrames = false;
#else
constexpr bool kKnowsFrames = true;
#endif

// Stale code can hide further stale code, so a walk may have to start again more than once.
constexpr int kMaxAttempts = 4;

class HotSpot final : public Runtime {
 public:
  HotSpot(Layout layout, RuntimeHost& host)
      : layout_(std::move(layout)),
        host_(host),
        name_(fmt::format("HotSpot {}", layout_.version)),
        validator_(layout_, host.memory()),
        methods_(layout_, host.memory(), validator_),
        code_(layout_, host.memory(), validator_, methods_) {}

  std::string_view name() const override { return name_; }

  bool Owns(RuntimeAddress address) const override {
    return layout_.HeapOf(address.value) != nullptr;
  }

  std::optional<Cut> Walk(const RuntimeSample& sample) override {
    UserStack::Unfinished& rest = *sample.stack.rest;
    validator_.BeginSample(sample.time, rest.blocked.has_value());
    const Steps steps = ValidatedSteps(sample);
    Place(steps.frames, sample);
    sample.managed().unread |= steps.cut == Cut::kUnknownRuntime;
    methods_.Trim();
    code_.Trim();
    if (validator_.TakeDrainSoon()) host_.DrainSoon();

    rest.state.pc = steps.native.pc;
    rest.state.sp = steps.native.sp;
    rest.state.fp = steps.native.fp;
    rest.state.bx = 0;
    rest.state.origin = kFrameCalled;
    return steps.cut;
  }

  std::size_t CacheBytes() const override { return methods_.MemoryBytes() + code_.MemoryBytes(); }
  void DropCaches() override {
    methods_.Clear();
    code_.Clear();
  }

 private:
  // Walks by what is cached, and then checks all of that at once.
  Steps ValidatedSteps(const RuntimeSample& sample) {
    const UserStack::Unfinished& rest = *sample.stack.rest;
    const std::size_t max_frames = kMaxUserFrames - sample.stack.user.size();
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      Steps steps =
          FrameUnwinder(layout_, code_, sample.space, rest.copy, rest.state).Walk(max_frames);
      for (PhysicalFrame& frame : steps.frames) {
        if (frame.method_address != 0) frame.method = methods_.Find(frame.method_address);
      }
      if (validator_.Validate()) return steps;
    }
    return {{{rest.state.pc}}, Cut::kUnknownRuntime};
  }

  void Place(std::span<const PhysicalFrame> frames, const RuntimeSample& sample) {
    std::vector<RuntimeAddress>& user = sample.stack.user;
    ManagedStack& managed = sample.managed();
    const bool is_innermost = managed.placements.empty();
    for (const PhysicalFrame& frame : frames) {
      std::shared_ptr<const ManagedFrame> named;
      if (!IsPlumbing(frame)) {
        named = Name(frame);
        managed.unread |= !named;
        if (!named) named = unknown_;
      }
      managed.placements.push_back({static_cast<std::uint32_t>(user.size()), std::move(named)});
      user.push_back({frame.pc});
    }
    if (is_innermost && user.size() > frames.size()) {
      const Site* site = frames.front().site;
      managed.lock = locks_.Name(managed.placements, site != nullptr && site->enters_monitor);
    }
  }

  // The stub by which the VM calls Java, or what is left of an interpreted frame that is returning.
  bool IsPlumbing(const PhysicalFrame& frame) const {
    return frame.pc == layout_.call_stub_return || frame.has_returned;
  }

  std::shared_ptr<const ManagedFrame> Name(const PhysicalFrame& frame) {
    if (frame.site == nullptr) return nullptr;
    if (frame.site->blob->kind != Blob::Kind::kInterpreter) {
      return code_.Name(*frame.site, frame.pc);
    }
    if (!frame.method || !validator_.Trusts(*frame.method)) return nullptr;
    Method& method = *frame.method;
    for (const std::uint64_t bytecode : {frame.running_bytecode, frame.saved_bytecode}) {
      const std::uint64_t index = bytecode - method.bytecodes;
      if (index < method.bytecode_size) return methods_.FrameOf(method, index);
    }
    // A frame that points into other bytecodes is of another method, which once had this address.
    const bool is_own = method.bytecode_size == 0 || frame.saved_bytecode == 0;
    return is_own ? methods_.FrameOf(method, 0) : nullptr;
  }

  const Layout layout_;
  RuntimeHost& host_;
  std::string name_;
  CacheValidator validator_;
  Methods methods_;
  CodeCache code_;
  LockNamer locks_;
  std::shared_ptr<const ManagedFrame> unknown_ =
      std::make_shared<ManagedFrame>(kJavaLibrary, std::vector<LineText>{{"[unknown Java code]"}});
};

}  // namespace

std::unique_ptr<Runtime> MakeRuntime(Layout layout, RuntimeHost& host) {
  return std::make_unique<HotSpot>(std::move(layout), host);
}

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.Find("gHotSpotVMStructs") == 0) return nullptr;
  if (!kKnowsFrames) return Fail("its frames are known only on x86-64");
  ASSIGN_OR_RETURN(Layout layout, ReadLayout(ReadVmTables(binary, host.memory()), host.memory()));
  layout.stub_list = binary.Find("_ZN12StubCodeDesc5_listE");
  host.WatchOwnLocks();
  host.DrainSoon();
  return MakeRuntime(std::move(layout), host);
}

}  // namespace pilotlight::hotspot
