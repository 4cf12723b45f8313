#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "capture/batch/batch_builder.h"
#include "capture/runtimes/process_runtimes.h"
#include "capture/sampler.h"

namespace pilotlight {

// Finds the runtimes of sampled processes, and has them add their parts to each stack.
class Weaver final : private RuntimeServices {
 public:
  // Starts to load a mapping's binary, and says whether that is still under way.
  using IsLoading = std::function<bool(const Space::Mapping&)>;

  // `cache_bytes` is for what the runtimes of all processes keep.
  Weaver(Sampler& sampler, std::size_t cache_bytes) : sampler_(sampler), caches_(cache_bytes) {}

  // Call these in this order for each sample. False if it has to wait for a binary.
  bool Survey(const WalkedSample& sample, const IsLoading& is_loading, Instant now);
  void TakeNotes(const WalkedSample& sample);  // If user space has to walk it.
  std::optional<Cut> Walk(Runtime& owner, const WalkedSample& sample);
  void Weave(const WalkedSample& sample, bool walked_here);

  // Adds to the batch how many of each process's samples its runtimes could be read for.
  static void Report(BatchBuilder& batch);

  // Whether a module has asked for haste since the last call.
  bool TakeHurry() { return std::exchange(hurry_, false); }

 private:
  void Publish(std::uint64_t space_key, const RuntimeLayouts* layouts) override;
  void Hurry() override { hurry_ = true; }
  void NoteAttached(const Process& process, std::size_t before);

  Sampler& sampler_;
  CacheBudget caches_;
  std::unique_ptr<NoteTaker> taker_ = std::make_unique<NoteTaker>();
  bool hurry_ = false;
};

}  // namespace pilotlight
