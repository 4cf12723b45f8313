#include "symbols/frames/frame_state.h"

#include <optional>
#include <utility>

#include "symbols/frames/cfi_expression.h"
#include "symbols/frames/registers.h"

namespace pilotlight::symbols {
namespace {

using Place = SavedRegister::Place;

std::optional<UnwindRule> FormulaRule(const Formula& cfa, Machine machine) {
  const std::uint64_t registers = GeneralRegisterCount(machine);
  if (!cfa.base || *cfa.base >= registers || cfa.index.value_or(0) >= registers ||
      (cfa.index && !cfa.is_loaded) || !std::in_range<std::int32_t>(cfa.offset) ||
      !std::in_range<std::int16_t>(cfa.addend)) {
    return std::nullopt;
  }
  UnwindRule rule{};
  rule.kind = cfa.index ? kUnwindLoadIndexed : cfa.is_loaded ? kUnwindLoad : kUnwindOffset;
  rule.cfa_register = *cfa.base;
  rule.other_register = cfa.index.value_or(0);
  rule.cfa_offset = cfa.offset;
  rule.cfa_addend = cfa.addend;
  return rule;
}

std::optional<UnwindRule> CfaRule(const FrameState& state, Machine machine) {
  if (state.cfa_expression.empty()) {
    return FormulaRule({.base = state.cfa_register, .offset = state.cfa_offset}, machine);
  }
  if (const auto formula = ReduceExpression(state.cfa_expression)) {
    return FormulaRule(*formula, machine);
  }
  const auto plt = MatchPltExpression(state.cfa_expression);
  if (!plt || machine != Machine::kX86) return std::nullopt;
  auto rule =
      FormulaRule({.base = kX86Sp, .offset = plt->offset, .addend = plt->threshold}, machine);
  if (rule) rule->kind = kUnwindPlt;
  return rule;
}

bool SetReturnAddress(SavedRegister saved, Machine machine, std::uint64_t column,
                      UnwindRule& rule) {
  if (saved.place == Place::kAtCfa && std::in_range<std::int16_t>(saved.value)) {
    rule.return_offset = saved.value;
    return true;
  }
  if (saved.place != Place::kUnchanged && saved.place != Place::kInRegister) return false;
  const std::uint64_t holder = saved.place == Place::kUnchanged ? column : saved.value;
  if (holder >= GeneralRegisterCount(machine) || rule.kind == kUnwindLoadIndexed) return false;
  rule.flags |= kUnwindReturnInRegister;
  rule.other_register = holder;
  return true;
}

// Returns the rule's offset for the register, and adds one of the two flags where it applies.
std::int16_t SlotOf(SavedRegister saved, UnwindFlag from_fp, UnwindFlag lost, UnwindRule& rule) {
  if (saved.place == Place::kUnchanged) return 0;
  if (std::in_range<std::int16_t>(saved.value)) {
    if (saved.place == Place::kAtCfa && saved.value != 0) return saved.value;
    if (saved.place == Place::kAtFramePointer) {
      rule.flags |= from_fp;
      return saved.value;
    }
  }
  rule.flags |= lost;
  return 0;
}

SavedRegister CountedFrom(std::int64_t origin, SavedRegister saved) {
  if (saved.place == Place::kAtCfa && saved.value < 0) saved.value -= origin;
  return saved;
}

// longjmp describes the frame it is about to resume, whose stack pointer is not the CFA.
UnwindRule ResumingRule(const FrameState& state, Machine machine, std::uint64_t return_column) {
  if (state.stack_pointer.place != Place::kInRegister) return {};
  FrameState resumed = state;
  resumed.cfa_register = state.stack_pointer.value;
  resumed.cfa_offset = 0;
  resumed.cfa_expression = {};
  resumed.stack_pointer = {};
  for (SavedRegister* saved : {&resumed.return_address, &resumed.frame_pointer, &resumed.bx}) {
    if (saved->place == Place::kAtCfa) saved->place = Place::kElsewhere;
  }
  return resumed.ToRule(machine, return_column);
}

}  // namespace

void FrameState::TrackSlotsOnStack(Machine machine) {
  if (machine != Machine::kX86) return;
  const bool is_from_sp = cfa_expression.empty() && cfa_register == kX86Sp && cfa_offset > 0;
  for (SavedRegister* saved : {&frame_pointer, &bx}) {
    if (saved->place != Place::kAtCfa) continue;
    if (!is_from_sp || saved->value >= -cfa_offset) saved->was_on_stack = true;
  }
}

UnwindRule FrameState::ToRule(Machine machine, std::uint64_t return_column) const {
  if (return_address.place == Place::kUndefined) return {.kind = kUnwindRoot};
  if (stack_pointer.place != Place::kUnchanged) return ResumingRule(*this, machine, return_column);
  std::optional<UnwindRule> rule = CfaRule(*this, machine);
  if (!rule) return {};
  const bool may_be_far = machine == Machine::kArm64 && return_address.place == Place::kAtCfa;
  const std::int64_t origin = may_be_far ? ReachFarSlots(return_address.value, *rule) : 0;
  if (!SetReturnAddress(CountedFrom(origin, return_address), machine, return_column, *rule))
    return {};
  const auto unless_popped = [&](const SavedRegister& saved) {
    const bool is_popped = saved.was_on_stack && rule->kind == kUnwindOffset &&
                           rule->cfa_register == kX86Sp &&
                           saved.value < -std::int64_t{rule->cfa_offset};
    return is_popped ? SavedRegister{} : CountedFrom(origin, saved);
  };
  rule->fp_offset = SlotOf(unless_popped(frame_pointer), kUnwindFpFromFp, kUnwindFpLost, *rule);
  rule->bx_offset = SlotOf(unless_popped(bx), kUnwindBxFromFp, kUnwindBxLost, *rule);
  return *rule;
}

}  // namespace pilotlight::symbols
