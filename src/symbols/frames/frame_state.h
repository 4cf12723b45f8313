#pragma once

#include <cstdint>
#include <string_view>

#include "unwind/address.h"
#include "unwind/rule.h"

namespace pilotlight::symbols {

// Where the caller's value of a register is.
struct SavedRegister {
  enum class Place : std::uint8_t {
    kUnchanged,
    kUndefined,
    kAtCfa,           // In memory at CFA + value.
    kAtFramePointer,  // In memory at the frame pointer + value.
    kInRegister,      // In the register numbered value.
    kElsewhere,
  };

  Place place = Place::kUnchanged;
  std::int64_t value = 0;
  bool was_on_stack = false;  // Its slot has been at or above the stack pointer.
};

// One row of DWARF's call frame table, cut down to the columns that a walk needs.
struct FrameState {
  std::uint64_t cfa_register = UINT64_MAX;
  std::int64_t cfa_offset = 0;
  std::string_view cfa_expression;  // Replaces the two above unless empty.
  SavedRegister return_address;
  SavedRegister stack_pointer;
  SavedRegister frame_pointer;
  SavedRegister bx;

  // Compilers do not say that an epilogue's `pop` has restored a register. Its slot is then below
  // the stack pointer, where a copy of the stack does not reach. Called for every row, this lets
  // ToRule tell such a slot from one in a leaf's red zone.
  void TrackSlotsOnStack(Machine machine);

  // Of kind kUnwindNone if no rule says the same.
  UnwindRule ToRule(Machine machine, std::uint64_t return_column) const;
};

}  // namespace pilotlight::symbols
