#pragma once

#include <string>

#include "runtimes/go/program.h"

namespace pilotlight::go {

// A Go program with one parked goroutine, one bucket in its heap profile, and a function that
// unlocks a mutex.
class FakeGo final : public ProcessMemory {
 public:
  static constexpr std::uint64_t kStart = 0x400000;
  static constexpr std::uint64_t kHolder = kStart;
  static constexpr std::uint64_t kTable = kStart + 0x100;
  static constexpr std::uint64_t kNames = kStart + 0x200;
  static constexpr std::uint64_t kVariables = kStart + 0x300;
  static constexpr std::uint64_t kMutex = kStart + 0x380;
  static constexpr std::uint64_t kGoroutine = kStart + 0x400;
  static constexpr std::uint64_t kBucket = kStart + 0x600;
  static constexpr std::uint64_t kCounts = kBucket + 56;
  static constexpr std::uint64_t kGoStack = kStart + 0x800;
  static constexpr std::uint64_t kObjectSize = 64;

  FakeGo() {
    using namespace std::string_view_literals;
    // nop; lea kMutex(%rip), %rax; call .+0x38; ret
    PutText(kHolder, "\x90\x48\x8d\x05\x78\x03\x00\x00\xe8\x33\x00\x00\x00\xc3"sv);
    Put(kTable, {24ULL << 32, 32ULL << 32 | 0x40, 0x80, 0, 16ULL << 32 | 0x40});
    PutText(kNames, "main.hold");
    PutText(kNames + 16, "sync.(*Mutex).Unlock");
    Put(kVariables, {kVariables + 48, 1, kBucket, 1, 4096, 0, kGoroutine});
    Put(kGoroutine, {kGoStack, kGoStack + 0x100, kGoStack + 0x80, kHolder + 1, kGoroutine, 4});
    Put(kBucket, {0, 0, 1, 0, kObjectSize, 1, kHolder + 1});
    SetCounts(0, 10, 4);
  }

  void Put(std::uint64_t address, std::initializer_list<std::uint64_t> words) {
    PutText(address, {reinterpret_cast<const char*>(words.begin()), 8 * words.size()});
  }
  void SetCounts(std::uint64_t cycle, std::uint64_t allocated, std::uint64_t freed) {
    Put(kCounts + 32 * cycle, {allocated, freed, allocated * kObjectSize, freed * kObjectSize});
  }

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    const std::uint64_t offset = address - kStart;
    return offset < bytes_.size() ? bytes_.copy(to.data(), to.size(), offset) : 0;
  }

  const Program program{.functions = {kTable, 2, kNames, kStart},
                        .goroutines = kVariables,
                        .heap_buckets = kVariables + 16,
                        .heap_rate = kVariables + 24,
                        .live_heap = kVariables + 32,
                        .goroutine = {{16, 48, 56, 40, 64, 72, 80, 81, 88, 96, 104}}};

 private:
  void PutText(std::uint64_t address, std::string_view text) {
    text.copy(&bytes_[address - kStart], text.size());
  }

  std::string bytes_ = std::string(0x1000, '\0');
};

}  // namespace pilotlight::go
