#pragma once

// What capture needs to reach a goroutine's labels. No symbol tells these, so they are read from
// the runtime's own instructions, which stripping leaves alone.

#include <string_view>

#include "symbols/worker.h"

namespace pilotlight::symbols {

class ElfFile;

namespace go_symbols {

// The address of these is a plain number.
inline constexpr std::string_view kRelease = "go:release";      // 22 for Go 1.22.
inline constexpr std::string_view kLabelsOffset = "go:labels";  // In g, if the program sets any.
inline constexpr std::string_view kSlot = "go:slot";  // g's offset from the thread pointer.

// Instead of kSlot, in a library: where the loader leaves that offset.
inline constexpr std::string_view kSlotEntry = "go:slot_entry";
// Instead of either, on arm64 without cgo: the code throughout which x28 holds g.
inline constexpr std::string_view kCodeWithRegister = "go:code";

}  // namespace go_symbols

void AddGoSymbols(const ElfFile& file, Image::RuntimeSymbols& runtime_symbols);

}  // namespace pilotlight::symbols
