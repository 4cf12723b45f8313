#include "symbols/frames/compile_table.h"

#include "symbols/arm64/analysis.h"
#include "symbols/elf/plt.h"
#include "symbols/frames/cfi_rows.h"
#include "symbols/frames/registers.h"
#include "symbols/frames/table_draft.h"
#include "symbols/frames/trampolines.h"
#include "symbols/go/go_rows.h"
#include "symbols/x86/analysis.h"
#include "symbols/x86/instruction.h"

namespace pilotlight::symbols {
namespace {

// Some assembly, such as glibc's __mpn_addmul_1, has tables that omit its pushes.
bool HidesItsFrame(const ElfFile& file, AddressRange function) {
  constexpr int kInstructionsToCheck = 3;
  for (int count = 0; count < kInstructionsToCheck; ++count) {
    const auto instruction = Instruction::Decode(file.BytesIn(function), function.start);
    if (!instruction || instruction->flow != Instruction::Flow::kNext) return false;
    if (instruction->stack == Instruction::Stack::kPush) return true;
    function.start += instruction->size;
  }
  return false;
}

void AddCfi(const CfiSection& section, const ElfFile& file, TableDraft& table) {
  const Machine machine = *file.machine();
  CfiInterpreter interpreter(section, machine);
  ForEachFde(section, [&](const Fde& fde) {
    // Where arm64's trampoline has a description, it skips the interrupted function.
    if (machine == Machine::kArm64 && fde.cie.is_signal_frame) return;
    const std::span<const UnwindTable::Row> rows = interpreter.RowsOf(fde);
    // Only these are worth reading the code of.
    const bool is_trivial = rows.size() == 1;
    if (is_trivial && IsContextTrampoline(file, fde.range)) {
      table.Add(fde.range, {.kind = kUnwindRoot});
      table.AddLast({fde.range.start - 1, fde.range.start}, kCoroutineRoot);
    } else if (!is_trivial || rows[0].rule != LeafRule(Machine::kX86, 0) ||
               !HidesItsFrame(file, fde.range)) {
      table.Add(fde.range, rows);
    }
  });
}

void AddPltStubs(const ElfFile& file, TableDraft& table) {
  std::vector<UnwindTable::Row> rows;
  for (const PltStub& stub : FindPltStubs(file)) {
    rows.clear();
    for (const auto& [from, bytes] : stub.depths) {
      rows.push_back({{from}, LeafRule(*file.machine(), bytes)});
    }
    table.Add(stub.range, rows);
  }
}

void AddTrampolines(const ElfFile& file, TableDraft& table) {
  // Searching brings code into memory, and nearly all of Chromium's 200 MB is a gap. In so large a
  // file, only the small gaps between described functions, as in a linked-in libc, are searched.
  constexpr std::uint64_t kMaxSearched = 16 << 20;
  constexpr std::uint64_t kSmallGap = 4 << 10;
  const std::vector<AddressRange> gaps = table.Gaps();
  std::uint64_t total = 0;
  for (const AddressRange& gap : gaps) total += gap.size();
  for (const AddressRange& gap : gaps) {
    if (total > kMaxSearched && gap.size() > kSmallGap) continue;
    for (const auto& [code, rule] : FindTrampolines(file, gap)) {
      // A caller is looked up at the byte before its return address.
      table.Add({std::max(gap.start, code.start - 1), code.end}, rule);
    }
  }
}

// arm64's entry code, as far as its first call or jump. x86-64's is found by analysis.
void AddArm64EntryPoint(const ElfFile& file, TableDraft& table) {
  constexpr std::size_t kLongest = 128;
  const std::optional<std::uint64_t> entry = file.EntryPoint();
  if (!entry) return;
  const std::string_view code = file.BytesAt(*entry).substr(0, kLongest);
  for (ByteReader reader(code); !reader.rest().empty();) {
    const auto word = reader.Fixed<std::uint32_t>();
    const bool is_direct = (word & 0x7c000000) == 0x14000000;    // b, bl
    const bool is_indirect = (word & 0xff9ffc1f) == 0xd61f0000;  // br, blr, ret
    if (is_direct || is_indirect) {
      table.Add({*entry, *entry + code.size() - reader.rest().size()}, {.kind = kUnwindRoot});
      return;
    }
  }
}

}  // namespace

std::string CompileUnwindTable(BinaryParts& binary) {
  const ElfFile& file = binary.file();
  TableDraft table(file);
  const std::optional<Machine> machine = file.machine();
  if (!machine) return std::move(table).Finish();
  AddPltStubs(file, table);
  const std::optional<GoTable> go = GoTable::Find(file);
  if (go) AddGoRows(file, *go, table);
  AddCfi(CfiSection::EhFrame(file), file, table);
  for (const ElfFile* part : {&file, binary.DebugFile()}) {
    if (part != nullptr && !go) AddCfi(CfiSection::DebugFrame(*part), file, table);
  }
  AddTrampolines(file, table);
  if (machine == Machine::kX86) {
    AddRowsByAnalysis(binary, table);
  } else {
    AddArm64EntryPoint(file, table);
    AddArm64RowsByAnalysis(file, table);
  }
  return std::move(table).Finish();
}

}  // namespace pilotlight::symbols
