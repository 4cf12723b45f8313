#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "capture/model/events.h"
#include "capture/sampling/bpf/programs/shared.h"

namespace pilotlight {

// A sample with all but its type and value.
RawSample SampleOf(const SampleRecord& record, std::shared_ptr<RawStack> stack);

// Puts stacks together from the ring's records, which must be given in the ring's order. It
// remembers finished stacks, since the kernel sends each only once.
class StackRecords {
 public:
  void AddPage(const PageRecord& page);

  // The stack of a kRecordNewStack or kRecordSample. Null if it was never seen.
  std::shared_ptr<RawStack> StackOf(std::string_view record);

  // Bounds what is remembered. When it returns true, the caller must change the hash seed.
  bool Rotate(Instant now);

 private:
  using Known = boost::unordered_flat_map<std::uint64_t, std::shared_ptr<RawStack>>;
  struct Pages {
    std::uint64_t time = 0;  // Of the sample they belong to.
    StackCopy copy;
  };

  std::unordered_map<std::uint16_t, Pages> pages_;  // By scratch memory.
  Known known_;
  Known retiring_;  // Of the last seed, for records that were under way when it changed.
  std::size_t known_bytes_ = 0;
  Instant rotated_;
};

}  // namespace pilotlight
