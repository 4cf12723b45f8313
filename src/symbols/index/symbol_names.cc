#include "symbols/index/symbol_names.h"

#include "symbols/elf/demangle.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/frames/cfi_entries.h"
#include "symbols/frames/trampolines.h"

namespace pilotlight::symbols {
namespace {

// Hand-written assembly often states no sizes. Tells how far such a symbol surely reaches.
class Extents {
 public:
  explicit Extents(BinaryParts& binary)
      : file_(binary.file()), is_complete_(ListsEveryFunction(binary)) {
    ForEachFde(CfiSection::EhFrame(file_),
               [&](const Fde& fde) { described_.push_back(fde.range); });
    std::ranges::sort(described_, {}, &AddressRange::start);
  }

  AddressRange Of(const CodeSymbol& symbol, std::uint64_t next_symbol) const {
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

bool IsSignalTrampoline(const ElfFile& file, std::uint64_t start) {
  constexpr std::uint64_t kLongest = 9;
  const std::vector<AddressRange> found = FindSignalTrampolines(file, {start, start + kLongest});
  return !found.empty() && found.front().start == start;
}

template <class Item>
const Item* FindExactly(const std::vector<Item>& items, std::uint64_t Item::* key,
                        std::uint64_t value) {
  const auto found = std::ranges::lower_bound(items, value, {}, key);
  return found != items.end() && (*found).*key == value ? &*found : nullptr;
}

void AddPltNames(const ElfFile& file, const std::vector<CodeSymbol>& symbols,
                 NameIndexBuilder& index) {
  const std::vector<GotSlot> slots = ReadGotSlots(file);
  for (const PltStub& stub : FindPltStubs(file)) {
    const GotSlot* slot = FindExactly(slots, &GotSlot::address, stub.got_slot);
    if (slot == nullptr) continue;
    const CodeSymbol* resolver = FindExactly(symbols, &CodeSymbol::start, slot->resolver);
    const std::string_view target = resolver != nullptr ? resolver->name : slot->symbol;
    if (!target.empty()) index.AddName(stub.range, FunctionName(target) + "@plt");
  }
}

}  // namespace

void AddSymbolNames(BinaryParts& binary, NameIndexBuilder& index) {
  const std::vector<CodeSymbol> symbols = ReadCodeSymbols(binary);
  const Extents extents(binary);
  std::uint64_t reached = 0;
  for (auto symbol = symbols.begin(); symbol != symbols.end(); ++symbol) {
    AddressRange range{symbol->start, symbol->end};
    if (range.empty() && range.start >= reached) {
      range = extents.Of(*symbol, symbol + 1 == symbols.end() ? UINT64_MAX : symbol[1].start);
    }
    // mold's own names for PLT stubs end in "$plt".
    if (range.empty() || symbol->name.ends_with("$plt") || symbol->name.ends_with("$pltgot"))
      continue;
    // A handler's caller is named by the byte before its return address.
    if (range.start > reached && symbol->name.contains("_rt") &&
        IsSignalTrampoline(binary.file(), range.start))
      --range.start;
    index.AddName(range, FunctionName(symbol->name));
    reached = std::max(reached, symbol->end);
  }
  AddPltNames(binary.file(), symbols, index);
}

}  // namespace pilotlight::symbols
