#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "capture/batch/batch_builder.h"
#include "capture/model/background_thread.h"
#include "profile/names.h"
#include "symbols/kernel_symbols.h"
#include "symbols/worker.h"

namespace pilotlight {

// Symbolizes the native and kernel frames of batches. Only addresses that are not in its cache go
// to the symbol worker.
class Symbolizer {
 public:
  explicit Symbolizer(SymbolWorker& worker) : worker_(worker) {}

  // Waits up to `timeout` for the worker. What it has not named by then stays unnamed in the
  // batch, and comes from TakeLateNames later. No kernel address is left in the result.
  Batch Symbolize(const UnsymbolizedBatch& unsymbolized, Duration timeout);

  // Waits up to `timeout` for the names that earlier batches went without.
  std::vector<Names> TakeLateNames(Duration timeout);

 private:
  struct File {
    std::unordered_map<std::uint64_t, FrameId> named;  // In `cache_`; kNone if it has no name.
    std::set<std::uint64_t> asked;
    std::set<std::uint64_t> provisional;  // Of `named`: the worker failed, so they are asked again.
    std::set<std::uint64_t> written_unnamed;
  };

  void ForgetNameless();
  void RequestSymbols(const UnsymbolizedBatch& unsymbolized);
  void StoreAnswer(const std::string& file_id, std::span<const ElfAddress> addresses,
                   const Result<Symbolization>& answer);
  void Wait(Duration timeout);
  // By their positions in `from`.
  std::vector<FrameId> NameFrames(const Dictionary& from, Dictionary& to);
  std::span<const Line> NativeLines(std::string_view file_id, std::uint64_t address);
  FrameId KernelFrame(std::uint64_t address, Dictionary& to);

  SymbolWorker& worker_;
  Dictionary cache_;
  std::map<std::string, File, std::less<>> files_;  // By file id.
  std::size_t cached_addresses_ = 0;
  std::vector<Names> late_;
  std::optional<KernelSymbols> kernel_;
  Instant next_kernel_load_;
  Instant next_retry_;
  WaitLabeler wait_labeler_;
  BackgroundThread background_;
};

}  // namespace pilotlight
