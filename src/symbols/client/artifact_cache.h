#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "symbols/artifact_id.h"
#include "symbols/client/file_finder.h"

namespace pilotlight::symbols {

// What a worker built, in memory that nobody can truncate or change.
struct Artifact {
  MappedFile file;
  std::string_view bytes;  // The start of `file`.
  std::vector<Dependency> dependencies;
  bool is_on_disk = false;
};

// Artifacts on disk, a file each, shared by the processes of one user. Anything that goes wrong
// with it is only a miss. Safe to call from several threads.
class ArtifactCache {
 public:
  // Stays empty if the directory cannot be made, or if another user could write to it.
  ArtifactCache(const std::string& directory, std::uint64_t max_bytes);

  // `binary` is the binary's fingerprint.
  std::optional<Artifact> Load(std::uint64_t binary, ArtifactId id) const;
  bool Save(std::uint64_t binary, ArtifactId id, const Artifact& artifact);

 private:
  std::string FileName(std::uint64_t binary, ArtifactId id) const;
  void RemoveLeastRecentlyUsed() const;

  UniqueFd directory_;
  std::uint64_t max_bytes_;
  std::uint64_t program_ = 0;  // Our own fingerprint: no other build reads what this one wrote.
  std::atomic<std::uint64_t> bytes_since_trim_;
};

}  // namespace pilotlight::symbols
