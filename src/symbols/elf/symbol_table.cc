#include "symbols/elf/symbol_table.h"

#include <gelf.h>

#include <array>
#include <map>
#include <tuple>

#include "symbols/elf/plt.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

struct SymbolTable {
  std::string_view entries;
  std::string_view names;
  std::string_view versions;
  bool is_64_bit = true;

  std::size_t size() const {
    return entries.size() / (is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
  }

  Elf64_Sym operator[](std::size_t index) const {
    if (is_64_bit) return ValueAt<Elf64_Sym>(entries, index * sizeof(Elf64_Sym));
    const auto narrow = ValueAt<Elf32_Sym>(entries, index * sizeof(Elf32_Sym));
    return {narrow.st_name,  narrow.st_info,  narrow.st_other,
            narrow.st_shndx, narrow.st_value, narrow.st_size};
  }

  // Kept only for programs that were linked long ago.
  bool IsOldVersion(std::size_t index, std::string_view name) const {
    constexpr Elf64_Versym kHidden = 0x8000;
    return (ValueAt<Elf64_Versym>(versions, index * sizeof kHidden) & kHidden) != 0 ||
           (name.contains('@') && !name.contains("@@"));
  }
};

SymbolTable TableIn(const ElfFile& file, std::string_view name) {
  const Section* section = file.FindSection(name);
  if (section == nullptr || section->link >= file.sections().size()) return {};
  return {.entries = file.Contents(section),
          .names = file.Contents(&file.sections()[section->link]),
          .versions = section->type == SHT_DYNSYM ? file.Contents(".gnu.version") : "",
          .is_64_bit = gelf_getclass(file.handle()) == ELFCLASS64};
}

// Only the hash tables tell how many dynamic symbols there are.
std::uint64_t CountDynamicSymbols(const ElfFile& file) {
  if (const auto classic = file.DynamicValue(DT_HASH)) {
    return ValueAt<std::uint32_t>(file.BytesAt(*classic), 4);
  }
  const std::optional<std::uint64_t> address = file.DynamicValue(DT_GNU_HASH);
  ByteReader reader(address ? file.BytesAt(*address) : "");
  const auto [buckets, first_hashed, bloom_words, shift] =
      reader.Fixed<std::array<std::uint32_t, 4>>();
  reader.Take(bloom_words * sizeof(std::uint64_t));
  std::uint64_t last = first_hashed;
  for (std::uint32_t bucket = 0; bucket < buckets && reader.ok(); ++bucket) {
    last = std::max<std::uint64_t>(last, reader.Fixed<std::uint32_t>());
  }
  reader.Take((last - first_hashed) * sizeof(std::uint32_t));
  while (reader.Fixed<std::uint32_t>() % 2 == 0 && reader.ok()) ++last;  // An odd one ends a chain.
  return reader.ok() ? last + 1 : 0;
}

SymbolTable DynamicTable(const ElfFile& file) {
  if (!file.sections().empty()) return TableIn(file, ".dynsym");
  const auto bytes_at = [&](std::int64_t tag) {
    const std::optional<std::uint64_t> address = file.DynamicValue(tag);
    return address ? file.BytesAt(*address) : "";
  };
  return {.entries = bytes_at(DT_SYMTAB).substr(0, CountDynamicSymbols(file) * sizeof(Elf64_Sym)),
          .names = bytes_at(DT_STRTAB),
          .versions = bytes_at(DT_VERSYM)};
}

// The dynamic one comes last.
std::vector<SymbolTable> TablesOf(BinaryParts& binary) {
  std::vector<SymbolTable> tables;
  for (const ElfFile* part : {&binary.file(), binary.DebugFile(), binary.MiniDebugInfo()}) {
    if (part != nullptr) tables.push_back(TableIn(*part, ".symtab"));
  }
  tables.push_back(DynamicTable(binary.file()));
  return tables;
}

struct Alias {
  Symbol symbol;
  bool is_old_version = false;
  int binding = STB_LOCAL;

  // The lowest is the best. Exported variants add to a name ("open64"); among local ones the
  // longest is what perf shows.
  auto Rank() const {
    const std::string_view name = symbol.name.substr(0, symbol.name.find('@'));
    const bool is_local = binding == STB_LOCAL;
    return std::tuple(symbol.start == symbol.end, !symbol.is_function, is_old_version, is_local,
                      name.find_first_not_of('_'), binding == STB_WEAK,
                      is_local ? ~name.size() : name.size(), name);
  }
};

void AddAliases(const SymbolTable& table, const ElfFile& binary, const SymbolFilter& wanted,
                std::vector<Alias>& aliases) {
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Elf64_Sym entry = table[index];
    const int type = ELF64_ST_TYPE(entry.st_info);
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if ((!is_function && type != STT_NOTYPE) || entry.st_shndx == SHN_UNDEF ||
        entry.st_shndx == SHN_ABS)
      continue;
    const AddressRange* code = FindContaining(binary.code(), entry.st_value);
    const std::string_view name = CStringAt(table.names, entry.st_name);
    // arm64's mapping symbols, and labels of assemblers and of annobin.
    const bool is_mark = !is_function && (name.starts_with('$') || name.starts_with('.'));
    if (code == nullptr || name.empty() || is_mark) continue;
    const std::uint64_t end = entry.st_value + std::min(entry.st_size, code->end - entry.st_value);
    const Symbol symbol{entry.st_value, end, name, is_function};
    if (!wanted(symbol)) continue;
    aliases.push_back({.symbol = symbol,
                       .is_old_version = table.IsOldVersion(index, name),
                       .binding = ELF64_ST_BIND(entry.st_info)});
  }
}

}  // namespace

std::vector<Symbol> ReadCodeSymbols(BinaryParts& binary, const SymbolFilter& wanted) {
  std::vector<Alias> aliases;
  for (const SymbolTable& table : TablesOf(binary))
    AddAliases(table, binary.file(), wanted, aliases);
  std::ranges::sort(aliases, [](const Alias& left, const Alias& right) {
    if (left.symbol.start != right.symbol.start) return left.symbol.start < right.symbol.start;
    return left.Rank() < right.Rank();
  });
  std::vector<Symbol> symbols;
  for (const Alias& alias : aliases) {
    if (symbols.empty() || symbols.back().start != alias.symbol.start)
      symbols.push_back(alias.symbol);
  }
  return symbols;
}

std::vector<Symbol> ReadVariables(BinaryParts& binary, AddressRange within) {
  std::vector<AddressRange> writable;
  for (const Section& section : binary.file().sections()) {
    // Go keeps variables without pointers apart.
    for (const std::string_view name : {".data", ".bss", ".noptrdata", ".noptrbss"}) {
      if (section.name == name) writable.push_back(section.range);
    }
  }
  std::vector<Symbol> variables;
  for (const SymbolTable& table : TablesOf(binary)) {
    for (std::size_t index = 0; index < table.size(); ++index) {
      const Elf64_Sym entry = table[index];
      const auto holds = [&](const AddressRange& range) { return range.Contains(entry.st_value); };
      if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_size > 0 &&
          within.Overlaps({entry.st_value, entry.st_value + entry.st_size}) &&
          std::ranges::any_of(writable, holds)) {
        variables.push_back({entry.st_value, entry.st_value + entry.st_size,
                             CStringAt(table.names, entry.st_name)});
      }
    }
  }
  return variables;
}

std::vector<Symbol> ReadOwnSymbols(const ElfFile& file, bool (*wanted)(std::string_view name)) {
  std::vector<Symbol> symbols;
  for (const SymbolTable& table : {DynamicTable(file), TableIn(file, ".symtab")}) {
    for (std::size_t index = 0; index < table.size(); ++index) {
      const Elf64_Sym entry = table[index];
      const std::string_view name = CStringAt(table.names, entry.st_name);
      if (entry.st_shndx == SHN_UNDEF || !wanted(name)) continue;
      symbols.push_back({entry.st_value, entry.st_value + entry.st_size, name});
    }
  }
  return symbols;
}

std::map<std::uint32_t, std::uint64_t> FindRelocations(const ElfFile& file,
                                                       std::string_view symbol) {
  const SymbolTable table = DynamicTable(file);
  std::map<std::uint32_t, std::uint64_t> found;
  for (const Section& section : file.sections()) {
    if (section.type != SHT_RELA) continue;
    for (ByteReader reader(section.bytes); reader.rest().size() >= sizeof(Elf64_Rela);) {
      const auto entry = reader.Fixed<Elf64_Rela>();
      if (CStringAt(table.names, table[ELF64_R_SYM(entry.r_info)].st_name) == symbol) {
        found.emplace(ELF64_R_TYPE(entry.r_info), entry.r_offset);
      }
    }
  }
  return found;
}

bool ListsEveryFunction(BinaryParts& binary) {
  for (const ElfFile* part : {&binary.file(), binary.DebugFile()}) {
    const SymbolTable table = part == nullptr ? SymbolTable() : TableIn(*part, ".symtab");
    for (std::size_t index = 0; index < table.size(); ++index) {
      if (table[index].st_info == ELF64_ST_INFO(STB_LOCAL, STT_FUNC)) return true;
    }
  }
  return false;
}

std::vector<PltTarget> FindPltTargets(const ElfFile& file) {
  std::multimap<std::uint64_t, AddressRange> stubs;
  for (const PltStub& stub : FindPltStubs(file)) stubs.emplace(stub.got_slot, stub.range);
  const SymbolTable table = DynamicTable(file);
  std::vector<PltTarget> targets;
  for (const Section& section : file.sections()) {
    if (section.type != SHT_RELA || stubs.empty()) continue;
    for (ByteReader reader(section.bytes); !reader.rest().empty();) {
      const auto entry = reader.Fixed<Elf64_Rela>();
      for (auto [stub, end] = stubs.equal_range(entry.r_offset); stub != end; ++stub) {
        targets.emplace_back(stub->second,
                             CStringAt(table.names, table[ELF64_R_SYM(entry.r_info)].st_name),
                             entry.r_addend);
      }
    }
  }
  return targets;
}

}  // namespace pilotlight::symbols
