#include "symbols/frames/cfi_expression.h"

#include <dwarf.h>

#include <array>
#include <utility>
#include <vector>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

using Stack = std::vector<Formula>;

bool IsConstant(const Formula& value) { return !value.base && !value.index && !value.is_loaded; }

std::optional<Formula> Sum(Formula left, Formula right) {
  if (IsConstant(left)) std::swap(left, right);
  if (right.is_loaded || (left.is_loaded && !IsConstant(right))) return std::nullopt;
  if ((left.base && right.base) || (left.index && right.index)) return std::nullopt;
  if (right.base) left.base = right.base;
  if (right.index) left.index = right.index;
  std::int64_t& constant = left.is_loaded ? left.addend : left.offset;
  if (__builtin_add_overflow(constant, right.offset, &constant)) return std::nullopt;
  return left;
}

std::optional<Formula> Combine(std::uint8_t operation, const Formula& left, const Formula& right) {
  if (operation == DW_OP_plus) return Sum(left, right);
  if (!IsConstant(right) || right.offset == INT64_MIN) return std::nullopt;
  if (operation == DW_OP_minus) return Sum(left, {.offset = -right.offset});
  const bool is_register = left.base && !left.index && left.offset == 0 && !left.is_loaded;
  const bool is_times_eight = right.offset == (operation == DW_OP_mul ? 8 : 3);
  if (is_register && is_times_eight) return Formula{.index = left.base};
  return std::nullopt;
}

std::optional<std::int64_t> ReadConstant(std::uint8_t operation, ByteReader& reader) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) return operation - DW_OP_lit0;
  switch (operation) {
    case DW_OP_const1u:
      return reader.Fixed<std::uint8_t>();
    case DW_OP_const1s:
      return reader.Fixed<std::int8_t>();
    case DW_OP_const2u:
      return reader.Fixed<std::uint16_t>();
    case DW_OP_const2s:
      return reader.Fixed<std::int16_t>();
    case DW_OP_const4u:
      return reader.Fixed<std::uint32_t>();
    case DW_OP_const4s:
      return reader.Fixed<std::int32_t>();
    case DW_OP_constu:
      return reader.Varint();
    case DW_OP_consts:
      return ReadSleb128(reader);
    default:
      return std::nullopt;
  }
}

std::optional<Formula> Pop(Stack& stack) {
  if (stack.empty()) return std::nullopt;
  const Formula top = stack.back();
  stack.pop_back();
  return top;
}

// Takes the next operation's operands off the stack, and returns its result.
std::optional<Formula> Evaluate(ByteReader& reader, Stack& stack) {
  const auto operation = reader.Fixed<std::uint8_t>();
  if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
    return Formula{.base = operation - DW_OP_breg0, .offset = ReadSleb128(reader)};
  }
  if (const auto constant = ReadConstant(operation, reader)) return Formula{.offset = *constant};
  std::optional<Formula> top = Pop(stack);
  if (!top) return std::nullopt;
  switch (operation) {
    case DW_OP_deref:
      return std::exchange(top->is_loaded, true) ? std::nullopt : top;
    case DW_OP_plus_uconst:
      return Sum(*top, {.offset = static_cast<std::int64_t>(reader.Varint())});
    case DW_OP_plus:
    case DW_OP_minus:
    case DW_OP_mul:
    case DW_OP_shl: {
      const std::optional<Formula> below = Pop(stack);
      return below ? Combine(operation, *below, *top) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Formula> ReduceExpression(std::string_view expression) {
  Stack stack;
  ByteReader reader(expression);
  while (!reader.rest().empty()) {
    const std::optional<Formula> result = Evaluate(reader, stack);
    if (!result) return std::nullopt;
    stack.push_back(*result);
  }
  return reader.ok() ? Pop(stack) : std::nullopt;
}

std::optional<PltFormula> MatchPltExpression(std::string_view expression) {
  using Operations = std::array<std::uint8_t, 4>;
  constexpr Operations kPlaceInEntry = {DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
  constexpr Operations kAddEightIfPast = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
  ByteReader reader(expression);
  if (reader.Fixed<std::uint8_t>() != DW_OP_breg7) return std::nullopt;
  const std::int64_t offset = ReadSleb128(reader);
  if (reader.Fixed<Operations>() != kPlaceInEntry) return std::nullopt;
  const int threshold = reader.Fixed<std::uint8_t>() - DW_OP_lit0;
  if (reader.Fixed<Operations>() != kAddEightIfPast) return std::nullopt;
  if (threshold < 0 || threshold > 15 || !reader.rest().empty()) return std::nullopt;
  return PltFormula{offset, threshold};
}

}  // namespace pilotlight::symbols
