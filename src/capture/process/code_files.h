#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "capture/model/background_thread.h"
#include "symbols/code_file.h"

namespace pilotlight {

// Every binary in use. Each is read once, by the worker, while the caller carries on.
class CodeFiles {
 public:
  // `table_budget` bounds the bytes of unwind tables that are kept loaded.
  CodeFiles(SymbolWorker& worker, std::uint64_t table_budget);

  // The file behind a mapping, or null for anonymous code. `tasks` are as for OpenMapped.
  // With `open_now` it is opened at once, before it can be deleted.
  std::shared_ptr<CodeFile> Find(const CodeMapping& mapping, std::span<const int> tasks,
                                 bool open_now);

  // Makes sure that the mapping's file is open and its image is loaded or on its way.
  void Prepare(const Space::Mapping& mapping, std::span<const int> tasks, Instant now);

  // Readable when Collect has something to do.
  int descriptor() const { return loader_.descriptor(); }
  // Takes in the images that have been read, waiting up to `timeout`. True if there were any.
  bool Collect(Duration timeout = {}) { return loader_.Collect(timeout); }

  // Closes, unloads and forgets what has not been used for a while.
  void Sweep(Instant now);

 private:
  using Key = std::tuple<std::uint64_t, std::uint64_t, std::string>;  // Device, inode, path.

  void Load(const std::shared_ptr<CodeFile>& file);

  SymbolWorker& worker_;
  std::uint64_t table_budget_;
  std::uint32_t last_table_number_ = 0;
  std::map<Key, std::shared_ptr<CodeFile>> files_;
  std::vector<std::shared_ptr<CodeFile>> replaced_;  // Still mapped, but another has their key.
  BackgroundThread loader_;
};

}  // namespace pilotlight
