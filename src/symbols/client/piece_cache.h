#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "symbols/client/file_finder.h"
#include "symbols/piece_id.h"

namespace pilotlight::symbols {

// What a worker made, in memory that nobody can shorten or change.
struct Piece {
  // Gives the pages back to the kernel until they are next read.
  void Unload() const;

  MappedFile file;
  std::string_view bytes;  // The start of `file`.
  std::vector<Dependency> dependencies;
  bool is_on_disk = false;
};

// Pieces on disk, a file each, shared by the processes of one user. Anything that goes wrong with
// it is only a miss. Safe to call from several threads.
class PieceCache {
 public:
  // Stays empty if the directory cannot be made, or if another user could write to it.
  PieceCache(const std::string& directory, std::uint64_t most_bytes);

  // `binary` is the binary's stamp.
  std::optional<Piece> Load(std::uint64_t binary, PieceId id) const;
  bool Save(std::uint64_t binary, PieceId id, const Piece& piece);

 private:
  std::string FileName(std::uint64_t binary, PieceId id) const;
  void RemoveLeastRecentlyUsed() const;

  UniqueFd directory_;
  std::uint64_t most_bytes_;
  std::uint64_t program_ = 0;  // Our own stamp: no other build reads what this one wrote.
  std::atomic<std::uint64_t> bytes_since_trim_;
};

}  // namespace pilotlight::symbols
