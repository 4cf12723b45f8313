#pragma once

// What capture needs to reach goroutines, their labels and the heap profile. These are read from
// the runtime's own instructions and descriptors of types, which stripping leaves alone.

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

// The table of functions, whose size is their number; its names; and where its offsets count from.
inline constexpr std::string_view kFunctions = "go:functions";
inline constexpr std::string_view kFunctionNames = "go:names";
inline constexpr std::string_view kText = "go:text";

// Variables of the runtime.
inline constexpr std::string_view kGoroutines = "go:allgs";
inline constexpr std::string_view kHeapBuckets = "go:mbuckets";
inline constexpr std::string_view kHeapRate = "go:MemProfileRate";
inline constexpr std::string_view kLiveHeap = "go:heapMarked";

// Before the name of a field of the types in go_types.cc, as in "go:field:runtime.g.goid". Its
// address is the field's offset.
inline constexpr std::string_view kFieldPrefix = "go:field:";

}  // namespace go_symbols

void AddGoSymbols(const ElfFile& file, Image::RuntimeSymbols& runtime_symbols);

}  // namespace pilotlight::symbols
