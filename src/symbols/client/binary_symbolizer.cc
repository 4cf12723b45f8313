#include "symbols/client/binary_symbolizer.h"

#include <algorithm>

#include "base/log.h"
#include "symbols/index/unit_map.h"

namespace pilotlight::symbols {
namespace {

using Kind = ArtifactId::Kind;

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

bool FailedTransiently(const std::pair<const ArtifactId, Result<Artifact>>& entry) {
  return !entry.second && IsTransient(entry.second.error());
}

}  // namespace

Result<Symbolization> BinarySymbolizer::Find(ArtifactLoader& loader,
                                             std::span<const ElfAddress> addresses) {
  last_used_ = Clock::now();
  std::erase_if(artifacts_, FailedTransiently);
  ForgetIfStale(loader);
  std::map<ArtifactId, NameIndex> symbols;
  DwarfIndexes dwarf;
  std::vector<NamedAddress> named(addresses.size());
  for (const auto& [address, position] : Ascending(addresses)) {
    const ArtifactId piece = ArtifactId::SymbolsAt(address);
    ASSIGN_OR_RETURN(const std::string_view bytes, Get(loader, piece));
    std::vector<LineText> lines = symbols.try_emplace(piece, bytes).first->second.Find(address);
    const bool is_complete = !lines.empty() && !lines[0].file.empty();  // As Go's own table is.
    if (!is_complete) MergeLines(FindInDwarf(loader, address, dwarf), lines);
    named[position] = {address, std::move(lines)};
  }
  for (const auto& [id, artifact] : artifacts_) {
    if (artifact) artifact->file.Evict();
  }
  return Symbolization{std::move(named), std::ranges::none_of(artifacts_, FailedTransiently)};
}

std::vector<LineText> BinarySymbolizer::FindInDwarf(ArtifactLoader& loader, std::uint64_t address,
                                                    DwarfIndexes& indexes) {
  const auto get_or_warn = [&](ArtifactId id) {
    const Result<std::string_view> bytes = Get(loader, id);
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

Result<std::string_view> BinarySymbolizer::Get(ArtifactLoader& loader, ArtifactId id) {
  auto known = artifacts_.find(id);
  if (known == artifacts_.end()) known = artifacts_.emplace(id, loader.Get(id)).first;
  if (!known->second) return Fail(known->second.error());
  return known->second->bytes;
}

void BinarySymbolizer::ForgetIfStale(const ArtifactLoader& loader) {
  if (!artifacts_.empty() && last_used_ - last_checked_ < kCheckForDebugFilesEvery) return;
  last_checked_ = last_used_;
  const bool is_current = std::ranges::all_of(artifacts_, [&](const auto& entry) {
    const Result<Artifact>& artifact = entry.second;
    return !artifact || loader.IsCurrent(*artifact);
  });
  if (!is_current) artifacts_.clear();
}

std::uint64_t BinarySymbolizer::BytesNotOnDisk() const {
  std::uint64_t bytes = 0;
  for (const auto& [id, artifact] : artifacts_) {
    if (artifact && !artifact->is_on_disk) bytes += artifact->bytes.size();
  }
  return bytes;
}

}  // namespace pilotlight::symbols
