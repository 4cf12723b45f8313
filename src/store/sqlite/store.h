#pragma once

// The embedded store: a directory that holds months of history.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "store/store.h"

namespace pilotlight {

struct StoreOptions {
  Duration retention = std::chrono::days(90);
  // For each sample's own time and thread. No longer than `retention` in effect.
  Duration raw_retention = std::chrono::days(3);
  std::uint64_t max_disk = 0;  // In bytes; zero is no limit.

  // For tests and benchmarks.
  std::function<Time()> clock = Now;
  bool background = true;  // Whether a thread rolls up and expires, or only Store::Compact.
};

// Opens the store as its one writer, creating it if need be. A second writer is refused. It starts
// threads, so drop privileges, block signals and fork before.
Result<std::unique_ptr<Store>> OpenStore(const std::string& directory, StoreOptions options = {});

// Reads without changing anything, also while another process writes.
Result<std::unique_ptr<Source>> OpenStoreSource(const std::string& directory);

// Writes through the store's running writer if there is one. Otherwise it opens or creates the
// store, with the options that it last ran with.
Result<std::unique_ptr<Sink>> OpenStoreSink(const std::string& directory);

// Whether the directory holds a store.
bool IsStore(const std::string& directory);

}  // namespace pilotlight
