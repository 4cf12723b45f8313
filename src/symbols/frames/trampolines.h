#pragma once

#include <string_view>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "unwind/rule.h"

namespace pilotlight::symbols {

// Code that functions return to though it never called them. It is known by its instructions.
struct Trampoline {
  AddressRange range;
  UnwindRule rule;
};

inline constexpr UnwindRule kCoroutineRoot{.kind = kUnwindRoot, .flags = kUnwindEnteredByReturn};

// Within code that has no tables: where signal handlers and Boost's coroutines return to.
std::vector<Trampoline> FindTrampolines(const ElfFile& file, AddressRange range);

// Whether the function is where makecontext()'s coroutines return to. Its tables, in glibc,
// describe a caller that it does not have.
bool IsContextTrampoline(const ElfFile& file, AddressRange function);

}  // namespace pilotlight::symbols
