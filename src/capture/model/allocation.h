#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "heap/protocol.h"
#include "profile/value.h"

namespace pilotlight {

// What libpilotlight-heap.so makes possible. Each pair is collected together.
inline constexpr std::array<std::string_view, 4> kHeapTypes{"alloc", "alloc_objects", "heap",
                                                            "heap_objects"};

// A sampled allocation. The draw comes from the profiled process, and may hold anything.
struct Allocation {
  static constexpr std::uint32_t kAllKept = 256;

  heap::AllocationInfo info{};
  // To keep to a budget, the profiler takes only those whose id, modulo kAllKept, is below this.
  std::uint32_t kept = kAllKept;

  bool is_kept() const { return info.id % kAllKept < kept; }
  double Chance() const;

  // What it stands for while it holds `bytes`. Each call gives the same.
  Value Bytes(std::uint64_t bytes) const;
  Value Objects() const { return Bytes(1); }
};

}  // namespace pilotlight
