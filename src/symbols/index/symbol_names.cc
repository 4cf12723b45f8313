#include "symbols/index/symbol_names.h"

#include <set>

#include "symbols/elf/demangle.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/frames/cfi_entries.h"

namespace pilotlight::symbols {
namespace {

// Hand-written assembly often states no sizes. Tells how far such a symbol surely reaches.
class Extents {
 public:
  Extents(BinaryParts& binary, AddressRange within)
      : file_(binary.file()), is_complete_(ListsEveryFunction(binary)) {
    ForEachFde(CfiSection::EhFrame(file_), [&](const Fde& fde) {
      if (fde.range.Overlaps(within)) described_.push_back(fde.range);
    });
    std::ranges::sort(described_, {}, &AddressRange::start);
  }

  AddressRange Of(const Symbol& symbol, std::uint64_t next_symbol) const {
    const std::uint64_t limit =
        std::min(next_symbol, FindContaining(file_.code(), symbol.start)->end);
    const auto next = std::ranges::upper_bound(described_, symbol.start, {}, &AddressRange::start);
    if (next != described_.begin() && std::prev(next)->Contains(symbol.start)) {
      return {symbol.start, std::min(limit, std::prev(next)->end)};
    }
    if (!is_complete_) return {};
    return {symbol.start, next == described_.end() ? limit : std::min(limit, next->start)};
  }

 private:
  const ElfFile& file_;
  bool is_complete_;
  std::vector<AddressRange> described_;
};

void AddPltNames(BinaryParts& binary, AddressRange piece, NameIndexBuilder& index) {
  std::vector<PltTarget> targets = FindPltTargets(binary.file());
  std::erase_if(targets, [&](const PltTarget& each) { return !each.stub.Overlaps(piece); });
  if (targets.empty()) return;
  std::set<std::uint64_t> resolvers;
  for (const PltTarget& target : targets) resolvers.insert(target.resolver);
  const std::vector<Symbol> symbols =
      ReadCodeSymbols(binary, [&](const Symbol& each) { return resolvers.contains(each.start); });
  for (auto [stub, name, resolver] : targets) {
    const auto found = std::ranges::lower_bound(symbols, resolver, {}, &Symbol::start);
    if (found != symbols.end() && found->start == resolver) name = found->name;
    if (!name.empty()) index.AddName(stub, FunctionName(name) + "@plt");
  }
}

}  // namespace

void AddSymbolNames(BinaryParts& binary, AddressRange piece, std::span<const AddressRange> named,
                    NameIndexBuilder& index) {
  // A symbol without a size can reach in from before the piece.
  constexpr std::uint64_t kMargin = 1 << 20;
  const AddressRange within{piece.start - std::min(piece.start, kMargin), piece.end};
  const std::vector<Symbol> symbols = ReadCodeSymbols(
      binary, [&](const Symbol& each) { return within.Overlaps({each.start, each.end + 1}); });
  const Extents extents(binary, within);
  std::uint64_t reached = 0;
  for (auto symbol = symbols.begin(); symbol != symbols.end(); ++symbol) {
    if (FindContaining(named, symbol->start) != nullptr) continue;
    AddressRange range{symbol->start, symbol->end};
    if (range.empty() && range.start >= reached) {
      range = extents.Of(*symbol, symbol + 1 == symbols.end() ? UINT64_MAX : symbol[1].start);
    }
    // mold's own names for PLT stubs end in "$plt".
    if (range.empty() || symbol->name.ends_with("$plt") || symbol->name.ends_with("$pltgot"))
      continue;
    index.AddName(range, FunctionName(symbol->name));
    reached = std::max(reached, symbol->end);
  }
  AddPltNames(binary, piece, index);
  for (const Symbol& variable : ReadVariables(binary, piece)) {
    index.AddVariable({variable.start, variable.end}, FunctionName(variable.name));
  }
}

}  // namespace pilotlight::symbols
