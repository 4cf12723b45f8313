#include "analysis/stack_table.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/text.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

using Numbers = boost::unordered_flat_map<std::string, std::uint32_t, std::hash<std::string>>;

std::vector<char> FindLibraries(const Dictionary& dictionary) {
  std::vector<char> libraries;
  for (std::uint32_t at = 0; at < dictionary.binary_count(); ++at) {
    const std::string_view name = BaseName(dictionary[dictionary[BinaryId{at}].path]);
    libraries.push_back(name.ends_with(".so") || name.contains(".so.") || name == "[vdso]");
  }
  return libraries;
}

Value Divided(Value value, std::size_t runs) {
  if (runs == 1) return value;
  return {value.sum / static_cast<Int128>(runs), value.count,
          value.variance / static_cast<double>(runs * runs)};
}

// Adds one of a side's runs, and gives the total of the rows that it added.
Value AddRun(StackTable& table, Numbers& numbers, const Profile& profile, bool is_base,
             std::size_t runs) {
  StackReader reader(profile.dictionary);
  const std::vector<char> libraries = FindLibraries(profile.dictionary);
  const Int128 rescale = PowerOfTen(table.type.scale - profile.type.scale);
  const std::vector<Value> totals = profile.TotalsByStack();
  std::vector<StackId> stacks;
  std::vector<bool> listed(totals.size());
  std::size_t frames = table.entries.size();
  for (const Profile::Row& row : profile.rows) {
    if (listed[Index(row.stack)]) continue;
    listed[Index(row.stack)] = true;
    stacks.push_back(row.stack);
    frames += profile.dictionary[row.stack].frames.size();
  }
  table.entries.reserve(frames);
  table.rows.reserve(table.rows.size() + stacks.size());

  Value total;
  std::vector<std::uint32_t> functions;  // By the reader's numbers.
  for (const StackId stack : stacks) {
    const std::span<const Call> calls = reader.Read(stack);
    while (functions.size() < reader.function_count()) {
      const std::string name(reader.Name(functions.size()));
      const auto [known, added] = numbers.try_emplace(name, table.names.size());
      if (added) table.names.push_back(name);
      functions.push_back(known->second);
    }
    table.rows.push_back({Divided(totals[Index(stack)].Times(rescale), runs), table.entries.size(),
                          static_cast<std::uint32_t>(calls.size()), is_base});
    total += table.rows.back().value;
    for (const Call& call : calls) {
      table.entries.push_back({functions[call.function], static_cast<std::uint32_t>(call.kind),
                               call.inlined, libraries[Index(call.binary)] != 0});
    }
  }
  return total;
}

}  // namespace

StackTable StackTable::Of(const Profile& profile) {
  StackTable table{.type = profile.type, .range = profile.range, .notes = profile.notes};
  Numbers numbers;
  table.total = AddRun(table, numbers, profile, /*is_base=*/false, /*runs=*/1);
  return table;
}

StackTable StackTable::Of(const Profile& base, const Profile& profile) {
  return OfRuns(std::array{&base}, std::array{&profile});
}

StackTable StackTable::OfRuns(std::span<const Profile* const> base,
                              std::span<const Profile* const> next) {
  constexpr int kDigitsOfAMean = 4;
  const Profile& first = *next.front();
  StackTable table{.type = first.type, .range = first.range, .notes = first.notes};
  for (const auto& side : {base, next}) {
    for (const Profile* run : side) table.type.scale = std::max(table.type.scale, run->type.scale);
  }
  if (base.size() > 1 || next.size() > 1)
    table.type.scale = std::max<int>(table.type.scale, kDigitsOfAMean);

  Numbers numbers;
  for (const Profile* run : next) {
    table.total += AddRun(table, numbers, *run, /*is_base=*/false, next.size());
  }
  Value base_total;
  for (const Profile* run : base) {
    base_total += AddRun(table, numbers, *run, /*is_base=*/true, base.size());
  }
  table.base_total = base_total.sum;
  return table;
}

void StackTable::FoldRecursion() {
  std::vector<std::uint32_t> depth_of(names.size());  // Stale unless the stack confirms it.
  for (Row& row : rows) {
    Entry* const stack = &entries[row.first];
    std::uint32_t size = 0;
    for (const Entry entry : StackOf(row)) {
      std::uint32_t& depth = depth_of[entry.function];
      if (depth >= size || stack[depth].function != entry.function) depth = size;
      stack[depth] = entry;
      size = depth + 1;
    }
    row.size = size;
  }
}

Value StackTable::Matching(const Pattern& pattern) const {
  std::vector<char> matches;
  matches.reserve(names.size());
  for (const std::string& name : names) matches.push_back(pattern.MatchesPart(name));
  const auto is_match = [&matches](Entry entry) { return matches[entry.function] != 0; };
  Value matched;
  for (const Row& row : rows) {
    if (!row.is_base && std::ranges::any_of(StackOf(row), is_match)) matched += row.value;
  }
  return matched;
}

std::size_t StackTable::MemoryBytes() const {
  std::size_t bytes = entries.capacity() * sizeof(Entry) + rows.capacity() * sizeof(Row);
  for (const std::string& name : names) bytes += sizeof(std::string) + name.size();
  return bytes;
}

}  // namespace pilotlight
