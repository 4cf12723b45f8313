#include "symbols/x86/analysis.h"

#include <elf.h>

#include <array>

#include "symbols/elf/symbol_table.h"
#include "symbols/x86/code_map.h"

namespace pilotlight::symbols {
namespace {

using Flow = Instruction::Flow;
using Proof = CodeMap::Proof;

// More code than this without tables was built to be walked by frame pointers, as Chromium and V8's
// built-in functions are. It would also take seconds.
constexpr std::uint64_t kMaxBytes = 1 << 20;
constexpr std::int64_t kDecodesPerByte = 2;

// Most gaps only align the next function.
bool IsPadding(const ElfFile& file, AddressRange gap) {
  constexpr std::string_view kNopBytes{"\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc", 11};
  return file.BytesIn(gap).find_first_not_of(kNopBytes) == std::string_view::npos;
}

std::uint64_t TotalSize(const std::vector<AddressRange>& gaps) {
  std::uint64_t bytes = 0;
  for (const AddressRange& gap : gaps) bytes += gap.size();
  return bytes;
}

// What remains is the C runtime's start-up code, and stray assembly.
void KeepSmallGaps(std::optional<std::uint64_t> entry, std::vector<AddressRange>& gaps) {
  constexpr std::uint64_t kSmall = 1024;
  for (AddressRange& gap : gaps) {
    if (entry && gap.Contains(*entry)) gap = {*entry, std::min(gap.end, *entry + kSmall)};
  }
  std::erase_if(gaps, [](const AddressRange& gap) { return gap.size() > kSmall; });
}

bool NeverReturns(std::string_view function) {
  constexpr auto kNames = std::to_array<std::string_view>({"abort",
                                                           "exit",
                                                           "_exit",
                                                           "_Exit",
                                                           "pthread_exit",
                                                           "longjmp",
                                                           "_longjmp",
                                                           "siglongjmp",
                                                           "__longjmp_chk",
                                                           "err",
                                                           "errx",
                                                           "__assert_fail",
                                                           "__stack_chk_fail",
                                                           "__chk_fail",
                                                           "__libc_start_main",
                                                           "_Unwind_Resume",
                                                           "__cxa_throw",
                                                           "__cxa_rethrow",
                                                           "__cxa_throw_bad_array_new_length",
                                                           "_ZSt9terminatev"});
  return std::ranges::find(kNames, function) != kNames.end() ||
         (function.starts_with("_ZSt") && function.contains("__throw_"));
}

void AddDeclaredFunctions(BinaryParts& binary, CodeMap& map) {
  for (const auto& [stub, name, resolver] : FindPltTargets(binary.file())) {
    if (NeverReturns(name)) map.AddDeadEnd(stub.start);
  }
  const auto matters = [&](const Symbol& symbol) {
    return FindContaining(map.gaps(), symbol.start) != nullptr || NeverReturns(symbol.name);
  };
  for (const Symbol& symbol : ReadCodeSymbols(binary, matters)) {
    if (NeverReturns(symbol.name)) map.AddDeadEnd(symbol.start);
    // A function's cold part has a symbol, but is jumped to with the frame already built.
    if (symbol.is_function && !symbol.name.contains(".cold")) map.AddFunction(symbol.start);
  }
  for (const std::int64_t tag : {DT_INIT, DT_FINI}) {
    if (const auto address = binary.file().DynamicValue(tag)) map.AddFunction(*address);
  }
}

// The entry code has tables even where the program has none, so it is not explored. But it alone
// tells where a stripped main is, which need not prove itself by returning: many end in exit().
void AddMain(const ElfFile& file, std::uint64_t entry, CodeMap& map) {
  constexpr std::uint64_t kLongestEntryCode = 128;
  for (std::uint64_t address = entry; address - entry < kLongestEntryCode;) {
    const auto instruction = Instruction::Decode(file.BytesAt(address), address);
    if (!instruction || instruction->flow != Flow::kNext) return;
    map.AddPointer(instruction->target);
    address += instruction->size;
  }
}

// The end of the straight run of instructions at `address`.
std::uint64_t SkipBlock(CodeMap& map, std::uint64_t address, std::uint64_t limit) {
  while (address < limit) {
    const std::optional<Instruction> instruction = map.Decode(address);
    if (!instruction) return limit;
    address += instruction->size;
    const Flow flow = instruction->flow;
    if (flow == Flow::kJump || flow == Flow::kReturn || flow == Flow::kTrap) break;
  }
  return std::min(address, limit);
}

// What is known of the function that the sweep is in.
struct FunctionContext {
  std::optional<StackState> at_switch;  // At its last computed jump with a frame.
  bool is_understood = false;           // All of it so far.
};

// What nothing known leads to is a function called through a pointer or from elsewhere, or a case
// of the last switch. A wrong guess cannot reach a return with the stack in balance.
bool ExploreOrphan(CodeMap& map, std::uint64_t address, const FunctionContext& around) {
  if (around.at_switch) {
    return map.Explore(address, {}, Proof::kReturn) ||
           map.Explore(address, *around.at_switch, Proof::kReturn);
  }
  return map.Explore(address, {}, around.is_understood ? Proof::kTailCall : Proof::kReturn);
}

void ExploreTheRest(CodeMap& map, AddressRange gap) {
  FunctionContext around;
  for (std::uint64_t address = gap.start; address < gap.end;) {
    const auto next = map.known().lower_bound(address);
    if (next != map.known().end() && next->first == address) {
      const CodeMap::Known& known = next->second;
      if (map.functions().contains(address)) around = {.is_understood = true};
      if (known.is_computed_jump && !known.state.CanReturn()) around.at_switch = known.state;
      address += known.size;
      continue;
    }
    const std::uint64_t limit =
        next == map.known().end() ? gap.end : std::min(gap.end, next->first);
    if (const auto instruction = map.Decode(address); instruction && instruction->is_padding) {
      address = std::min(limit, address + instruction->size);
    } else if (ExploreOrphan(map, address, around)) {
      map.ExploreQueued();
    } else {
      around.is_understood = false;
      address = SkipBlock(map, address, limit);
    }
  }
}

void AddRows(const CodeMap& map, TableDraft& table) {
  std::vector<UnwindTable::Row> rows;
  AddressRange function;
  for (const auto& [address, known] : map.known()) {
    const bool starts_function =
        map.functions().upper_bound(function.start) != map.functions().upper_bound(address) ||
        FindContaining(map.gaps(), function.start) != FindContaining(map.gaps(), address);
    if (starts_function) {
      table.Add(function, rows);
      rows.clear();
      function.start = address;
    } else if (address != function.end) {
      rows.push_back({{function.end}, {}});
    }
    const UnwindRule rule = known.state.ToRule();
    if (rows.empty() || rows.back().rule != rule) rows.push_back({{address}, rule});
    function.end = address + known.size;
  }
  table.Add(function, rows);
}

}  // namespace

void AddRowsByAnalysis(BinaryParts& binary, TableDraft& table) {
  const ElfFile& file = binary.file();
  const std::optional<std::uint64_t> entry = file.EntryPoint();
  std::vector<AddressRange> gaps = table.Gaps();
  std::erase_if(gaps, [&](const AddressRange& gap) { return IsPadding(file, gap); });
  if (TotalSize(gaps) > kMaxBytes) KeepSmallGaps(entry, gaps);
  const std::int64_t budget = std::min(TotalSize(gaps), kMaxBytes) * kDecodesPerByte;
  CodeMap map(file, std::move(gaps), budget);
  AddDeclaredFunctions(binary, map);
  if (entry && !map.Explore(*entry, {.is_root = true}, Proof::kNone)) AddMain(file, *entry, map);
  map.ExploreQueued();
  for (const AddressRange& gap : map.gaps()) ExploreTheRest(map, gap);
  AddRows(map, table);
}

}  // namespace pilotlight::symbols
