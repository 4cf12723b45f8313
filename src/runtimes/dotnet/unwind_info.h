#pragma once

// .NET describes its frames as Windows does, on Linux too. x86-64 only.

#include <cstdint>

#include "runtimes/process_memory.h"
#include "unwind/rule.h"

namespace pilotlight::dotnet {

// A RUNTIME_FUNCTION: a method, or one of its exception handlers. All are relative to a base.
struct Function {
  std::uint32_t begin, end, unwind_info;
};

// For code that has not touched the stack.
UnwindRule RuleOfLeaf();

// How to leave the function from `address`: the next instruction if `is_interrupted`, or else one
// within a call. kUnwindNone if that cannot be told.
UnwindRule RuleAt(const ProcessMemory& memory, std::uint64_t base, const Function& function,
                  std::uint64_t address, bool is_interrupted);

}  // namespace pilotlight::dotnet
