#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/frames/cfi_entries.h"
#include "symbols/frames/frame_state.h"
#include "unwind/table.h"

namespace pilotlight::symbols {

// Runs call frame instructions (DWARF 5, section 6.4.2) and turns each row into a rule.
class CfiInterpreter {
 public:
  CfiInterpreter(const CfiSection& section, Machine machine)
      : section_(section), machine_(machine) {}

  // Valid until the next call. From an instruction that is damaged or unknown there is no rule.
  std::span<const UnwindTable::Row> RowsOf(const Fde& fde);

 private:
  bool Run(std::string_view instructions);
  bool StepLocation(std::uint8_t opcode, ByteReader& reader);
  bool StepCfa(std::uint8_t opcode, ByteReader& reader);
  bool StepRegister(std::uint8_t opcode, ByteReader& reader);
  bool StepState(std::uint8_t opcode, ByteReader& reader);
  SavedRegister ReadPlace(std::uint8_t opcode, std::uint64_t column, ByteReader& reader) const;
  SavedRegister* Column(FrameState& state, std::uint64_t column) const;
  void Set(std::uint64_t column, SavedRegister saved);
  void Restore(std::uint64_t column);
  std::int64_t Scaled(std::uint64_t factored) const { return factored * cie_->data_alignment; }
  void EndRow(std::uint64_t next_location);

  CfiSection section_;
  Machine machine_;
  const Cie* cie_ = nullptr;
  std::uint64_t location_ = 0;
  FrameState state_;
  FrameState initial_;
  std::vector<FrameState> remembered_;
  std::vector<UnwindTable::Row> rows_;
};

}  // namespace pilotlight::symbols
