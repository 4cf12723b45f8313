#include "symbols/client/binary_names.h"

#include <algorithm>

#include "base/log.h"
#include "symbols/index/unit_map.h"

namespace pilotlight::symbols {
namespace {

using Kind = PieceId::Kind;

constexpr Duration kCheckForDebugFilesEvery = 1min;

// The symbol names the real function, as it does without DWARF, which knows only internal aliases.
void MergeLines(std::vector<LineText> from_dwarf, std::vector<LineText>& lines) {
  if (from_dwarf.empty()) return;
  if (!lines.empty()) from_dwarf.front().function = std::move(lines.front().function);
  if (from_dwarf.front().function.empty()) return;
  // A name is missing if the file that dwz moved it to is.
  std::erase_if(from_dwarf, [](const LineText& line) { return line.function.empty(); });
  lines = std::move(from_dwarf);
}

// Each address with its position among those given.
std::vector<std::pair<std::uint64_t, std::size_t>> Ascending(
    std::span<const ElfAddress> addresses) {
  std::vector<std::pair<std::uint64_t, std::size_t>> sorted;
  sorted.reserve(addresses.size());
  for (const ElfAddress address : addresses) sorted.emplace_back(address.value, sorted.size());
  std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });
  return sorted;
}

bool FailedTransiently(const std::pair<const PieceId, Result<Piece>>& entry) {
  return !entry.second && IsTransient(entry.second.error());
}

}  // namespace

Result<Symbolization> BinaryNames::Find(PieceSupplier& supplier,
                                        std::span<const ElfAddress> addresses) {
  last_used_ = Clock::now();
  std::erase_if(pieces_, FailedTransiently);
  ForgetIfStale(supplier);
  ASSIGN_OR_RETURN(const std::string_view symbol_bytes, Get(supplier, {Kind::kSymbols}));
  NameIndex symbols(symbol_bytes);
  DwarfIndexes dwarf;
  std::vector<NamedAddress> named(addresses.size());
  for (const auto& [address, position] : Ascending(addresses)) {
    std::vector<LineText> lines = symbols.Find(address);
    const bool is_complete = !lines.empty() && !lines[0].file.empty();  // As Go's own table is.
    if (!is_complete) MergeLines(FindInDwarf(supplier, address, dwarf), lines);
    named[position] = {address, std::move(lines)};
  }
  for (const auto& [id, piece] : pieces_) {
    if (piece) piece->Unload();
  }
  return Symbolization{std::move(named), std::ranges::none_of(pieces_, FailedTransiently)};
}

std::vector<LineText> BinaryNames::FindInDwarf(PieceSupplier& supplier, std::uint64_t address,
                                               DwarfIndexes& indexes) {
  const auto get_or_warn = [&](PieceId id) {
    const Result<std::string_view> bytes = Get(supplier, id);
    if (!bytes && !IsTransient(bytes.error()) && !std::exchange(has_warned_, true)) {
      LogWarning("{}; some of its functions will lack lines and inlined calls",
                 bytes.error().message);
    }
    return bytes.value_or("");
  };
  const std::optional<std::uint32_t> group = FindUnitGroup(get_or_warn({Kind::kUnitMap}), address);
  if (!group) return {};
  return indexes.try_emplace(*group, get_or_warn({Kind::kUnits, *group}))
      .first->second.Find(address);
}

Result<std::string_view> BinaryNames::Get(PieceSupplier& supplier, PieceId id) {
  auto known = pieces_.find(id);
  if (known == pieces_.end()) known = pieces_.emplace(id, supplier.Get(id)).first;
  if (!known->second) return Fail(known->second.error());
  return known->second->bytes;
}

void BinaryNames::ForgetIfStale(const PieceSupplier& supplier) {
  if (!pieces_.empty() && last_used_ - last_checked_ < kCheckForDebugFilesEvery) return;
  last_checked_ = last_used_;
  const bool is_current = std::ranges::all_of(pieces_, [&](const auto& entry) {
    const Result<Piece>& piece = entry.second;
    return !piece || supplier.IsCurrent(*piece);
  });
  if (!is_current) pieces_.clear();
}

std::uint64_t BinaryNames::BytesNotOnDisk() const {
  std::uint64_t bytes = 0;
  for (const auto& [id, piece] : pieces_) {
    if (piece && !piece->is_on_disk) bytes += piece->bytes.size();
  }
  return bytes;
}

}  // namespace pilotlight::symbols
