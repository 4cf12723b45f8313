#pragma once

// The tables and heaps of ECMA-335, in which assemblies and portable PDBs are written. Rows and
// columns are read as they are needed.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtimes/process_memory.h"

namespace pilotlight::dotnet {

enum Table : std::uint8_t {
  kTypeDef = 0x02,
  kMethodDef = 0x06,
  kAssembly = 0x20,
  kNestedClass = 0x29,
  kDocument = 0x30,
  kMethodDebugInformation = 0x31,
};

// Removes a compressed integer from the start of a blob. Zero at its end.
std::uint32_t TakeUnsigned(std::string_view& blob);
std::int32_t TakeSigned(std::string_view& blob);

class Metadata {
 public:
  static constexpr std::string_view kSignature{"BSJB\1\0\1\0", 8};

  // `root` is where the signature is.
  static std::optional<Metadata> Open(const ProcessMemory& memory, std::uint64_t root);

  std::uint64_t root() const { return root_; }
  std::uint32_t rows(Table table) const { return rows_.at(table); }

  // Rows count from 1. Zero if there is no such row.
  std::uint32_t Cell(Table table, std::uint32_t row, std::size_t column) const;
  // In a column that ascends, the last row with at most `value`, or zero.
  std::uint32_t LastRowUpTo(Table table, std::size_t column, std::uint32_t value) const;

  std::string Text(std::uint32_t offset) const;
  std::string Blob(std::uint32_t offset) const;
  // Sixteen bytes that tell this build from any other: the module's id, or the PDB's.
  std::string ReadId() const;

 private:
  static constexpr std::size_t kTables = 0x32;
  static constexpr std::size_t kMaxColumns = 9;

  bool LayOutTables(std::uint64_t stream);
  std::uint8_t WidthOf(char column, std::uint8_t wide_heaps) const;

  const ProcessMemory* memory_ = nullptr;
  std::uint64_t root_ = 0, strings_ = 0, blobs_ = 0, id_ = 0;
  std::array<std::uint32_t, 64> rows_{};
  std::array<std::uint64_t, kTables> starts_{};
  // Where each column starts in its row, and then where the row ends.
  std::array<std::array<std::uint8_t, kMaxColumns + 1>, kTables> columns_{};
};

}  // namespace pilotlight::dotnet
