#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_set>

#include "capture/unwinding/attributed_sample.h"
#include "capture/unwinding/kernel_tables.h"
#include "runtimes/process_runtimes.h"

namespace pilotlight {

// Detects the language runtimes of sampled processes, and merges their frames into native stacks.
class StackMerger final : private RuntimeServices {
 public:
  // Starts to load a mapping's binary, and says whether that is still under way.
  using IsLoading = std::function<bool(const Space::Mapping&)>;

  // `bpf` and `tables` may be null. `cache_bytes` is for what the runtimes of all processes keep.
  StackMerger(BpfObject* bpf, KernelTables* tables, std::size_t cache_bytes)
      : bpf_(bpf), tables_(tables), caches_(cache_bytes) {}

  // Call these in this order for each sample. False if it has to wait for a binary.
  bool DetectRuntimes(const AttributedSample& sample, const IsLoading& is_loading, Instant now);
  void RunReaders(const AttributedSample& sample);  // If user space has to walk it.
  std::optional<Cut> Walk(Runtime& owner, const AttributedSample& sample);
  void MergeFrames(const AttributedSample& sample, bool walked_here);

  // Whether a module has called DrainSoon since the last call.
  bool TakeDrainSoon() { return std::exchange(drain_soon_, false); }

 private:
  void Publish(std::uint64_t process_key, const RuntimeLayouts* layouts) override;
  void DrainSoon() override { drain_soon_ = true; }
  void OnAttached(const Process& process, std::size_t before);

  BpfObject* bpf_;
  KernelTables* tables_;
  std::unordered_set<std::uint64_t> published_;  // The keys in the BPF map `runtimes`.
  CacheBudget caches_;
  std::unique_ptr<ReaderContext> context_ = std::make_unique<ReaderContext>();
  bool drain_soon_ = false;
};

}  // namespace pilotlight
