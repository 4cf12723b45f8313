#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/frames/table_draft.h"

namespace pilotlight::symbols {

// Derives rows for arm64 code that has none, such as all of musl, by following the stack pointer
// and the saved x29 and x30 on from each function's start, and back from each return. Code whose
// frame varies in size gets no rows: it has a frame pointer.
void AddArm64RowsByAnalysis(const ElfFile& file, TableDraft& table);

}  // namespace pilotlight::symbols
