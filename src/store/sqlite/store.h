#pragma once

// The embedded store: a directory that holds months of history.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "store/retention.h"
#include "store/store.h"

namespace pilotlight {

struct StoreOptions {
  // Each of these is recorded in the store, and holds until another is given.
  std::optional<Duration> retention;
  // For each sample's own time and thread. No longer than `retention` in effect.
  std::optional<Duration> raw_retention;
  std::optional<std::uint64_t> max_disk;  // In bytes; zero is no limit.

  // For tests and benchmarks.
  std::function<Time()> clock = Now;
  std::function<Duration()> uptime = store::Uptime;
  bool background = true;  // Whether a thread rolls up and expires, or only Store::Compact.
};

// Opens the store as its one writer, creating it if need be. A second writer is refused. It starts
// threads, so drop privileges, block signals and fork before.
Result<std::unique_ptr<Store>> OpenStore(const std::string& directory,
                                         const StoreOptions& options = {});

// Reads without changing anything, also while another process writes.
Result<std::unique_ptr<Source>> OpenStoreSource(const std::string& directory);

// Writes through the store's running writer if there is one. Otherwise it opens or creates the
// store.
Result<std::unique_ptr<Sink>> OpenStoreSink(const std::string& directory);

// Whether the directory holds a store.
bool IsStore(const std::string& directory);

}  // namespace pilotlight
