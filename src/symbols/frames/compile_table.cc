#include "symbols/frames/compile_table.h"

#include "symbols/elf/plt.h"
#include "symbols/frames/cfi_rows.h"
#include "symbols/frames/registers.h"
#include "symbols/frames/table_draft.h"
#include "symbols/frames/trampolines.h"
#include "symbols/go/go_rows.h"
#include "symbols/x86/analysis.h"

namespace pilotlight::symbols {
namespace {

void AddCfi(const CfiSection& section, const ElfFile& file, TableDraft& table) {
  const Machine machine = *file.machine();
  CfiInterpreter interpreter(section, machine);
  ForEachFde(section, [&](const Fde& fde) {
    // Where arm64's trampoline has a description, it skips the interrupted function.
    if (machine == Machine::kArm64 && fde.cie.is_signal_frame) return;
    table.Add(fde.range, interpreter.RowsOf(fde));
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

void AddSignalTrampolines(const ElfFile& file, TableDraft& table) {
  for (const AddressRange& gap : table.Gaps()) {
    for (const AddressRange& code : FindSignalTrampolines(file, gap)) {
      // A caller is looked up at the byte before its return address.
      table.Add({std::max(gap.start, code.start - 1), code.end}, {.kind = kUnwindSignal});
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
  AddSignalTrampolines(file, table);
  if (machine == Machine::kX86) {
    AddRowsByAnalysis(binary, table);
  } else {
    AddArm64EntryPoint(file, table);
  }
  return std::move(table).Finish();
}

}  // namespace pilotlight::symbols
