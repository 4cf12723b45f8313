#include "symbols/frames/cfi_rows.h"

#include <dwarf.h>

#include "symbols/elf/reading.h"
#include "symbols/frames/cfi_expression.h"
#include "symbols/frames/registers.h"

namespace pilotlight::symbols {
namespace {

using Place = SavedRegister::Place;

// Three instructions keep their operand in the opcode's low bits.
constexpr std::uint8_t kOperandMask = 0x3f;

// Other hand-written code is marked as a signal frame too, to have its address taken literally.
bool IsKernelSignalFrame(const FrameState& state) {
  constexpr std::int64_t kSavedSpInUcontext = 160;
  const auto cfa = ReduceExpression(state.cfa_expression);
  return cfa && cfa->is_loaded && cfa->base == kX86Sp && cfa->offset == kSavedSpInUcontext;
}

}  // namespace

std::span<const UnwindTable::Row> CfiInterpreter::RowsOf(const Fde& fde) {
  cie_ = &fde.cie;
  location_ = fde.range.start;
  state_ = initial_ = {};
  remembered_.clear();
  rows_.clear();
  const bool has_start = Run(cie_->instructions);
  initial_ = state_;
  if (!has_start || !Run(fde.instructions)) state_ = {};
  EndRow(fde.range.end);
  return rows_;
}

bool CfiInterpreter::Run(std::string_view instructions) {
  ByteReader reader(instructions);
  while (!reader.rest().empty()) {
    const auto opcode = reader.Fixed<std::uint8_t>();
    const std::uint8_t operand = opcode & kOperandMask;
    switch (opcode & ~kOperandMask) {
      case DW_CFA_advance_loc:
        EndRow(location_ + operand * cie_->code_alignment);
        break;
      case DW_CFA_offset:
        Set(operand, {Place::kAtCfa, Scaled(reader.Varint())});
        break;
      case DW_CFA_restore:
        Restore(operand);
        break;
      default:
        if (!StepCfa(opcode, reader) && !StepState(opcode, reader) &&
            !StepLocation(opcode, reader) && !StepRegister(opcode, reader)) {
          return false;
        }
    }
  }
  return reader.ok();
}

bool CfiInterpreter::StepLocation(std::uint8_t opcode, ByteReader& reader) {
  const auto advance = [&](std::uint64_t delta) {
    EndRow(location_ + delta * cie_->code_alignment);
  };
  switch (opcode) {
    case DW_CFA_advance_loc1:
      advance(reader.Fixed<std::uint8_t>());
      break;
    case DW_CFA_advance_loc2:
      advance(reader.Fixed<std::uint16_t>());
      break;
    case DW_CFA_advance_loc4:
      advance(reader.Fixed<std::uint32_t>());
      break;
    case DW_CFA_set_loc:
      EndRow(section_.ReadPointer(reader, cie_->pointer_encoding));
      break;
    default:
      return false;
  }
  return true;
}

bool CfiInterpreter::StepCfa(std::uint8_t opcode, ByteReader& reader) {
  switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
      state_.cfa_expression = {};
      state_.cfa_register = reader.Varint();
      state_.cfa_offset = opcode == DW_CFA_def_cfa ? reader.Varint() : Scaled(ReadSleb128(reader));
      break;
    case DW_CFA_def_cfa_register:
      state_.cfa_expression = {};
      state_.cfa_register = reader.Varint();
      break;
    case DW_CFA_def_cfa_offset:
      state_.cfa_offset = reader.Varint();
      break;
    case DW_CFA_def_cfa_offset_sf:
      state_.cfa_offset = Scaled(ReadSleb128(reader));
      break;
    case DW_CFA_def_cfa_expression:
      state_.cfa_expression = reader.String();
      break;
    default:
      return false;
  }
  return true;
}

bool CfiInterpreter::StepState(std::uint8_t opcode, ByteReader& reader) {
  constexpr std::uint8_t kNegateReturnStateWithPc = 0x2c;
  switch (opcode) {
    case DW_CFA_nop:
      return true;
    case DW_CFA_GNU_args_size:
      reader.Varint();
      return true;
    case DW_CFA_restore_extended:
      Restore(reader.Varint());
      return true;
    case DW_CFA_remember_state:
      remembered_.push_back(state_);
      return true;
    case DW_CFA_restore_state:
      if (remembered_.empty()) return false;
      state_ = remembered_.back();
      remembered_.pop_back();
      return true;
    // The walk strips the signature from every return address, signed or not.
    case DW_CFA_AARCH64_negate_ra_state:
    case kNegateReturnStateWithPc:
      return machine_ == Machine::kArm64;
    default:
      return false;
  }
}

bool CfiInterpreter::StepRegister(std::uint8_t opcode, ByteReader& reader) {
  const std::uint64_t column = reader.Varint();
  Set(column, ReadPlace(opcode, column, reader));
  return reader.ok();
}

SavedRegister CfiInterpreter::ReadPlace(std::uint8_t opcode, std::uint64_t column,
                                        ByteReader& reader) const {
  switch (opcode) {
    case DW_CFA_undefined:
      return {Place::kUndefined};
    case DW_CFA_same_value:
      return {};
    case DW_CFA_offset_extended:
      return {Place::kAtCfa, Scaled(reader.Varint())};
    case DW_CFA_offset_extended_sf:
      return {Place::kAtCfa, Scaled(ReadSleb128(reader))};
    case DW_CFA_GNU_negative_offset_extended:
      return {Place::kAtCfa, Scaled(-reader.Varint())};
    case DW_CFA_register: {
      const std::uint64_t holder = reader.Varint();
      if (holder == column) return {};
      return {Place::kInRegister, static_cast<std::int64_t>(holder)};
    }
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf: {
      const bool is_cfa = reader.Varint() == 0;
      return {is_cfa && column == StackPointer(machine_) ? Place::kUnchanged : Place::kElsewhere};
    }
    case DW_CFA_expression: {
      const auto slot = ReduceExpression(reader.String());
      if (slot && slot->base == FramePointer(machine_) && !slot->index && !slot->is_loaded) {
        return {Place::kAtFramePointer, slot->offset};
      }
      return {Place::kElsewhere};
    }
    case DW_CFA_val_expression:
      reader.String();
      return {Place::kElsewhere};
    default:
      reader.Invalidate();
      return {};
  }
}

SavedRegister* CfiInterpreter::Column(FrameState& state, std::uint64_t column) const {
  if (column == cie_->return_column) return &state.return_address;
  if (column == FramePointer(machine_)) return &state.frame_pointer;
  if (column == StackPointer(machine_)) return &state.stack_pointer;
  return machine_ == Machine::kX86 && column == kX86Bx ? &state.bx : nullptr;
}

void CfiInterpreter::Set(std::uint64_t column, SavedRegister saved) {
  if (SavedRegister* tracked = Column(state_, column)) *tracked = saved;
}

void CfiInterpreter::Restore(std::uint64_t column) {
  if (const SavedRegister* initial = Column(initial_, column)) Set(column, *initial);
}

void CfiInterpreter::EndRow(std::uint64_t next_location) {
  if (next_location <= location_) return;
  state_.TrackSlotsOnStack(machine_);
  const UnwindRule rule = cie_->is_signal_frame && IsKernelSignalFrame(state_)
                              ? UnwindRule{.kind = kUnwindSignal}
                              : state_.ToRule(machine_, cie_->return_column);
  if (rows_.empty() || rows_.back().rule != rule) rows_.push_back({{location_}, rule});
  location_ = next_location;
}

}  // namespace pilotlight::symbols
