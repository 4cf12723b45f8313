#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "runtimes/hotspot/hotspot.h"

namespace pilotlight::hotspot {

inline constexpr std::uint64_t kBase = 0x10000;
inline constexpr std::uint64_t kCode = kBase + 0x4000;
inline constexpr std::uint64_t kSegmentMap = kBase + 0x3000;
inline constexpr std::uint64_t kUnloaded = kBase + 8;
inline constexpr std::uint64_t kStack = 0x900000;
inline constexpr std::uint64_t kNativeCaller = 0x700000;

// A JVM with the call stub, and one compiled method at a time, always at the same addresses.
class FakeJvm final : public RuntimeHost, public ProcessMemory {
 public:
  FakeJvm() {
    PutBlob(kCode, "StubRoutines");
    Compile("First", 1);
  }

  static Layout MakeLayout() {
    return {.version = 17,
            .heaps = {{kCode, kCode + 0x400, kSegmentMap, 9}},
            .call_stub_return = kCode + 0x100,
            .codelet_queue = kBase + 16,
            .unloaded_classes = kUnloaded,
            .block = {8, 4},
            .blob = {0, 8, 12, 16},
            .nmethod = {96, 24, 32, 40, 48, 52, 56, 64, 72, 80, 88, 92},
            .pc_desc = {8, 0, 4},
            .method = {8},
            .const_method = {24, 0, 8, 12, 14, 16},
            .pool = {16, 0, 8},
            .klass = {0},
            .symbol = {0, 2}};
  }

  void Compile(std::string_view class_name, int compile_id) {
    constexpr std::uint64_t kMethod = kBase + 0x100;
    PutWords(kMethod, {0, kMethod + 16, kMethod + 64, 4, 1});     // And its ConstMethod.
    PutWords(kMethod + 64, {kMethod + 96, 0, 0, kMethod + 128});  // The constant pool.
    PutWords(kMethod + 96, {kMethod + 160});                      // The class.
    PutSymbol(kMethod + 128, "run");
    PutSymbol(kMethod + 160, class_name);
    constexpr std::uint64_t kBlob = kCode + 0x208;
    PutBlob(kBlob - 8, "nmethod");
    PutWords(kBlob + 16,
             {kBlob + 96, kMethod, static_cast<std::uint64_t>(compile_id), kBlob + 96, 0x1f0});
  }

  // The names in a sample of the compiled method.
  std::vector<std::string> Sample(Instant time) {
    const std::array<std::uint64_t, 6> words{0, 0, kStack + 32, kCode + 0x100, 0, kNativeCaller};
    UserStack stack;
    stack.managed = std::make_unique<ManagedStack>();
    stack.rest = std::make_unique<UserStack::Unfinished>(
        UnwindState{.pc = kCode + 0x300, .sp = kStack, .origin = kFrameInterrupted});
    stack.rest->copy.Append({kStack}, {reinterpret_cast<const char*>(words.data()), sizeof words});
    cut = runtime->Walk({stack, Space{}, 1, time});
    std::vector<std::string> names;
    for (const Placement& placement : stack.managed->placements) {
      if (placement.frame) names.push_back(placement.frame->lines.front().function);
    }
    return names;
  }

  void PutWords(std::uint64_t address, std::initializer_list<std::uint64_t> words) {
    std::memcpy(&bytes[address - kBase], words.begin(), 8 * words.size());
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    ++reads;
    return address - kBase < bytes.size() ? bytes.copy(to.data(), to.size(), address - kBase) : 0;
  }
  int pid() const override { return 1; }
  const ProcessMemory& memory() const override { return *this; }
  void WatchOwnLocks() override {}
  void DrainSoon() override {}

  std::string bytes = std::string(0x4400, '\0');
  mutable int reads = 0;
  std::unique_ptr<Runtime> runtime = MakeRuntime({MakeLayout()}, *this);
  std::optional<Cut> cut;

 private:
  void PublishBytes(ReaderId /*reader*/, std::string_view /*layout*/) override {}

  void PutSymbol(std::uint64_t address, std::string_view text) {
    bytes[address - kBase] = static_cast<char>(text.size());
    bytes.replace(address - kBase + 2, text.size(), text);
  }

  void PutBlob(std::uint64_t block, std::string_view name) {
    const std::uint64_t text = block - 0x2000;
    bytes.replace(text - kBase, name.size(), name);
    PutWords(block, {1ULL << 32, text, 4ULL << 32 | 0x1f8});
  }
};

}  // namespace pilotlight::hotspot
