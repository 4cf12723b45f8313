#pragma once

#include "symbols/elf/binary_parts.h"
#include "symbols/frames/table_draft.h"

namespace pilotlight::symbols {

// Derives rows for x86-64 code that has none, such as all of musl, the C runtime's start-up code
// and hand-written assembly, by following the stack pointer along every path through it.
// Code in which the paths contradict each other is left without rows.
void AddRowsByAnalysis(BinaryParts& binary, TableDraft& table);

}  // namespace pilotlight::symbols
