#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "unwind/address.h"
#include "unwind/rule.h"

inline bool operator==(const UnwindRule& a, const UnwindRule& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

namespace pilotlight {

// The unwind rules of one binary, and where its functions start. A view of bytes that TableBuilder
// made, perhaps in a sandbox: whatever they hold, no look-up reads outside them. Cheap to copy.
class UnwindTable {
 public:
  struct Row {
    ElfAddress start;  // It holds until the next row starts.
    UnwindRule rule;
  };

  // Checks only the sizes, so that unused parts of a mapped table stay out of memory.
  // `bytes` must be aligned to 8 and outlive the table.
  static Result<UnwindTable> View(std::string_view bytes);

  // A rule of kind kUnwindNone where the table says nothing.
  UnwindRule RuleAt(ElfAddress address) const;
  // The start of the function whose rows cover `address`.
  std::optional<ElfAddress> FunctionStart(ElfAddress address) const;

  std::size_t row_count() const { return starts_.size(); }
  Row row(std::size_t index) const;
  // The number of rows that start at or before `address`.
  std::size_t RowsUpTo(ElfAddress address) const;

 private:
  ElfAddress base_;
  std::span<const UnwindRule> rules_;
  std::span<const std::uint32_t> starts_;           // From base_, ascending.
  std::span<const std::uint32_t> function_bounds_;  // Start and end of each, from base_, ascending.
  std::span<const std::uint16_t> rule_numbers_;     // One per row.
};

// Collects functions' rows in any order, and writes the bytes of an UnwindTable.
class TableBuilder {
 public:
  TableBuilder();
  ~TableBuilder();

  // `rows` ascend within [start, end). Of two functions that overlap, the one added first is kept,
  // so add from the best source first.
  void AddFunction(ElfAddress start, ElfAddress end, std::span<const UnwindTable::Row> rows);

  // Code beyond 4 GiB from the first function, and rules beyond 65,535 distinct ones, get no rule.
  std::string Finish() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight
