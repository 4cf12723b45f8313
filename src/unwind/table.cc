#include "unwind/table.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <vector>

#include "base/bytes.h"
#include "base/hash.h"

namespace pilotlight {
namespace {

// The arrays follow in the order of UnwindTable's members.
struct Header {
  std::uint64_t base;
  std::uint32_t magic;
  std::uint32_t rule_count;
  std::uint32_t row_count;
  std::uint32_t bound_count;
};
constexpr std::uint32_t kMagic = 0x31555050;  // "PPU1"

template <class T>
std::span<const T> TakeArray(ByteReader& reader, std::size_t count) {
  const std::string_view bytes = reader.Take(count * sizeof(T));
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
std::string_view BytesOf(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

std::string Concatenate(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  std::string whole;
  whole.reserve(size);
  for (const std::string_view part : parts) whole += part;
  return whole;
}

std::size_t CountUpTo(std::span<const std::uint32_t> offsets, ElfAddress base, ElfAddress address) {
  if (address < base) return 0;
  return std::upper_bound(offsets.begin(), offsets.end(), address.value - base.value) -
         offsets.begin();
}

struct RuleHash {
  std::size_t operator()(const UnwindRule& rule) const {
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(rule);
    return MixHash(MixHash(0, words[0]), words[1]);
  }
};

}  // namespace

Result<UnwindTable> UnwindTable::View(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto header = reader.Fixed<Header>();
  UnwindTable table;
  table.base_ = {header.base};
  table.rules_ = TakeArray<UnwindRule>(reader, header.rule_count);
  table.starts_ = TakeArray<std::uint32_t>(reader, header.row_count);
  table.function_bounds_ = TakeArray<std::uint32_t>(reader, header.bound_count);
  table.rule_numbers_ = TakeArray<std::uint16_t>(reader, header.row_count);
  if (!reader.ok() || header.magic != kMagic) {
    return Fail(ErrorCode::kBadData, "the unwind table is damaged");
  }
  return table;
}

std::size_t UnwindTable::RowsUpTo(ElfAddress address) const {
  return CountUpTo(starts_, base_, address);
}

UnwindTable::Row UnwindTable::row(std::size_t index) const {
  const std::size_t number = rule_numbers_[index];
  return {{base_.value + starts_[index]}, number < rules_.size() ? rules_[number] : UnwindRule{}};
}

UnwindRule UnwindTable::RuleAt(ElfAddress address) const {
  const std::size_t rows = RowsUpTo(address);
  return rows == 0 ? UnwindRule{} : row(rows - 1).rule;
}

std::optional<ElfAddress> UnwindTable::FunctionStart(ElfAddress address) const {
  const std::size_t bounds = CountUpTo(function_bounds_, base_, address);
  if (bounds % 2 == 0) return std::nullopt;  // The last bound passed was an end.
  return ElfAddress{base_.value + function_bounds_[bounds - 1]};
}

struct TableBuilder::State {
  struct Function {
    std::uint64_t start;
    std::uint32_t size;
    std::uint32_t first_row;  // Also tells which of two was added first.
    std::uint32_t row_count;

    std::uint64_t end() const { return start + size; }
  };

  std::uint16_t NumberOf(const UnwindRule& rule) {
    if (const auto known = numbers.find(rule); known != numbers.end()) return known->second;
    if (rules.size() > UINT16_MAX) return 0;
    rules.push_back(rule);
    return numbers[rule] = rules.size() - 1;
  }

  void DropOverlaps() {
    std::ranges::stable_sort(functions, {}, &Function::start);
    std::size_t kept = 0;
    for (const Function& function : functions) {
      const bool overlaps = kept > 0 && functions[kept - 1].end() > function.start;
      if (!overlaps) {
        functions[kept++] = function;
      } else if (function.first_row < functions[kept - 1].first_row) {
        functions[kept - 1] = function;
      }
    }
    functions.resize(kept);
  }

  std::vector<UnwindRule> rules;
  boost::unordered_flat_map<UnwindRule, std::uint16_t, RuleHash> numbers;
  // A huge binary's table is made under a limit on memory, so nothing grows by doubling.
  std::deque<Function> functions;
  std::deque<std::uint32_t> row_offsets;  // From their function's start.
  std::deque<std::uint16_t> row_rules;
};

TableBuilder::TableBuilder() : state_(std::make_unique<State>()) {
  state_->NumberOf(UnwindRule{});  // Number zero is "no rule".
}

TableBuilder::~TableBuilder() = default;

void TableBuilder::AddFunction(ElfAddress start, ElfAddress end,
                               std::span<const UnwindTable::Row> rows) {
  if (end <= start || end.value - start.value > UINT32_MAX) return;
  State& state = *state_;
  const std::size_t first_row = state.row_rules.size();
  ElfAddress reached = start;
  for (const UnwindTable::Row& row : rows) {
    if (row.start < reached || row.start >= end) continue;
    reached = row.start;
    state.row_offsets.push_back(row.start.value - start.value);
    state.row_rules.push_back(state.NumberOf(row.rule));
  }
  if (state.row_rules.size() == first_row) return;
  state.functions.emplace_back(start.value, end.value - start.value, first_row,
                               state.row_rules.size() - first_row);
}

std::string TableBuilder::Finish() && {
  State& state = *state_;
  state.DropOverlaps();
  const std::uint64_t base = state.functions.empty() ? 0 : state.functions.front().start;
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> bounds;
  std::vector<std::uint16_t> numbers;
  starts.reserve(state.row_rules.size() + state.functions.size());
  numbers.reserve(starts.capacity());
  bounds.reserve(2 * state.functions.size());
  const auto add_row = [&](std::uint32_t start, std::uint16_t number) {
    if (!starts.empty() && starts.back() == start) {
      starts.pop_back();
      numbers.pop_back();
    }
    if (!numbers.empty() && numbers.back() == number) return;
    starts.push_back(start);
    numbers.push_back(number);
  };
  for (const State::Function& function : state.functions) {
    if (function.end() - base > UINT32_MAX) break;
    const auto start = static_cast<std::uint32_t>(function.start - base);
    for (std::size_t row = function.first_row; row < function.first_row + function.row_count;
         ++row) {
      add_row(start + state.row_offsets[row], state.row_rules[row]);
    }
    add_row(start + function.size, 0);
    bounds.insert(bounds.end(), {start, start + function.size});
  }

  const std::vector<UnwindRule> rules = std::move(state.rules);
  state_.reset();
  const Header header{base, kMagic, static_cast<std::uint32_t>(rules.size()),
                      static_cast<std::uint32_t>(starts.size()),
                      static_cast<std::uint32_t>(bounds.size())};
  return Concatenate({BytesOf<Header>({&header, 1}), BytesOf<UnwindRule>(rules),
                      BytesOf<std::uint32_t>(starts), BytesOf<std::uint32_t>(bounds),
                      BytesOf<std::uint16_t>(numbers)});
}

}  // namespace pilotlight
