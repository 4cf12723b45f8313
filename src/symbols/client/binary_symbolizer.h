#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "symbols/client/artifact_loader.h"
#include "symbols/index/name_index.h"

namespace pilotlight::symbols {

// The name indexes of one binary that have been needed so far. Between calls none is resident.
class BinarySymbolizer {
 public:
  using Clock = std::chrono::steady_clock;

  // Fails only if not even the symbol tables can be read.
  Result<Symbolization> Find(ArtifactLoader& loader, std::span<const ElfAddress> addresses);

  Clock::time_point last_used() const { return last_used_; }
  std::uint64_t BytesNotOnDisk() const;

 private:
  using DwarfIndexes = std::map<std::uint32_t, NameIndex>;  // By group.

  void ForgetIfStale(const ArtifactLoader& loader);
  Result<std::string_view> Get(ArtifactLoader& loader, ArtifactId id);
  std::vector<LineText> FindInDwarf(ArtifactLoader& loader, std::uint64_t address,
                                    DwarfIndexes& indexes);

  // A failure is kept too, so that a bad file is not read again and again; a transient one only
  // until the next call.
  std::map<ArtifactId, Result<Artifact>> artifacts_;
  Clock::time_point last_used_;
  Clock::time_point last_checked_;
  bool has_warned_ = false;
};

}  // namespace pilotlight::symbols
