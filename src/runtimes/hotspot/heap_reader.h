#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"
#include "runtimes/hotspot/fields.h"

namespace pilotlight::hotspot {

// What a collector's own accounts say just now.
struct HeapUse {
  std::uint64_t collections = 0;
  std::uint64_t old_collections = 0;  // It changes when the old generation is collected or marked.
  std::int64_t total = 0;             // Bytes, without eden.
  std::int64_t old = 0;               // The part that only such a collection frees.
};

// Reads the sizes of the generations, for each of the JVM's collectors.
class HeapReader {
 public:
  enum class Kind {
    kStopsTheWorld,  // Serial and Parallel.
    kG1,             // It frees the old generation over several collections, after marking it.
    kConcurrent,     // ZGC and Shenandoah. They have no eden, so `total` has what is new too.
  };

  // Nothing if the collector is not known, or this build does not describe it.
  static std::optional<HeapReader> Open(Fields fields);

  // Nothing if the JVM is gone, or makes no sense.
  std::optional<HeapUse> Read(const ProcessMemory& memory) const;
  // Sizes are not to be believed during a pause.
  bool IsCollecting(const ProcessMemory& memory) const;
  // Since the JVM started, if it says.
  std::optional<Duration> Uptime(const ProcessMemory& memory) const;

  Kind kind() const { return kind_; }
  bool counts_old_collections() const { return !old_collections_.empty(); }
  std::int64_t limit() const { return limit_; }

 private:
  // A number in the JVM, which is a part of a sum.
  struct Term {
    std::uint64_t address = 0;
    std::int64_t factor = 1;
    std::size_t size = 8;
  };
  using Sum = std::vector<Term>;

  static std::optional<std::int64_t> Evaluate(const Sum& sum, const ProcessMemory& memory);
  void FindSerial(Fields& fields, std::uint64_t heap);
  void FindParallel(Fields& fields);
  void FindG1(Fields& fields, std::uint64_t heap);
  void FindZ(Fields& fields, std::uint64_t heap);
  void FindShenandoah(Fields& fields, std::uint64_t heap);
  void CountOldCollectionsBy(const Fields& fields, std::initializer_list<int> collectors);

  Kind kind_ = Kind::kStopsTheWorld;
  std::int64_t limit_ = 0;
  std::uint64_t is_collecting_ = 0;
  std::uint64_t start_time_ = 0;
  Sum collections_;
  Sum old_collections_;
  Sum young_;
  Sum old_;
};

}  // namespace pilotlight::hotspot
