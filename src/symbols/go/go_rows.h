#pragma once

#include "symbols/frames/table_draft.h"
#include "symbols/go/go_table.h"

namespace pilotlight::symbols {

// Adds unwind rows for every Go function, from how far it has moved the stack pointer.
void AddGoRows(const ElfFile& file, const GoTable& table, TableDraft& draft);

}  // namespace pilotlight::symbols
