#include "symbols/frames/compile_table.h"

#include "symbols/elf/plt.h"
#include "symbols/frames/cfi_rows.h"
#include "symbols/frames/registers.h"
#include "symbols/frames/table_draft.h"
#include "symbols/frames/trampolines.h"

namespace pilotlight::symbols {
namespace {

void AddCfi(const CfiSection& section, Machine machine, TableDraft& table) {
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

void AddEntryPoint(const ElfFile& file, TableDraft& table) {
  constexpr std::uint64_t kLongestEntry = 80;
  const std::optional<std::uint64_t> entry = file.EntryPoint();
  const std::vector<AddressRange> gaps = table.Gaps();
  if (const AddressRange* gap = entry ? FindContaining(gaps, *entry) : nullptr) {
    table.Add({*entry, std::min(gap->end, *entry + kLongestEntry)}, {.kind = kUnwindRoot});
  }
}

}  // namespace

std::string CompileUnwindTable(BinaryParts& binary) {
  const ElfFile& file = binary.file();
  TableDraft table(file);
  if (const std::optional<Machine> machine = file.machine()) {
    AddPltStubs(file, table);
    AddCfi(CfiSection::EhFrame(file), *machine, table);
    AddCfi(CfiSection::DebugFrame(file), *machine, table);
    if (const ElfFile* debug = binary.DebugFile()) {
      AddCfi(CfiSection::DebugFrame(*debug), *machine, table);
    }
    AddSignalTrampolines(file, table);
    AddEntryPoint(file, table);
  }
  return std::move(table).Finish();
}

}  // namespace pilotlight::symbols
