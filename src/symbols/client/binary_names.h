#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "symbols/client/piece_supplier.h"
#include "symbols/index/name_index.h"

namespace pilotlight::symbols {

// The name indexes of one binary that have been needed so far. Between calls none is resident.
class BinaryNames {
 public:
  using Clock = std::chrono::steady_clock;

  // Fails only if not even the symbol tables can be read.
  Result<Symbolization> Find(PieceSupplier& supplier, std::span<const ElfAddress> addresses);

  Clock::time_point last_used() const { return last_used_; }
  std::uint64_t BytesNotOnDisk() const;

 private:
  using DwarfIndexes = std::map<std::uint32_t, NameIndex>;  // By group.

  void ForgetIfStale(const PieceSupplier& supplier);
  Result<std::string_view> Get(PieceSupplier& supplier, PieceId id);
  std::vector<LineText> FindInDwarf(PieceSupplier& supplier, std::uint64_t address,
                                    DwarfIndexes& indexes);

  // A failure is kept too, so that a bad file is not read again and again; a transient one only
  // until the next call.
  std::map<PieceId, Result<Piece>> pieces_;
  Clock::time_point last_used_;
  Clock::time_point last_checked_;
  bool has_warned_ = false;
};

}  // namespace pilotlight::symbols
