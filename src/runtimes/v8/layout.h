#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "runtimes/runtime.h"
#include "runtimes/v8/reader.h"

namespace pilotlight::v8 {

// Where one build of V8 keeps things. Offsets count from the start of an object. What its
// post-mortem symbols (v8dbg_*) state comes from them, and the rest goes by its version.
struct Layout {
  std::string name;  // "Node 22"
  V8ReaderLayout reader{};

  // Instance types. Those that the version lacks stay zero, which is a string's.
  struct {
    std::uint32_t bytecode, closure, code, debug_info, instruction_stream, interpreter_data, map,
        scope_info, script, shared, shared_wrapper;
    std::uint32_t byte_array, trusted_byte_array;
  } type{};

  std::uint32_t shared_name = 0;  // Or its ScopeInfo.
  std::uint32_t bytecode_positions = 0;
  std::uint32_t bytecode_data = 0;

  struct {
    std::uint32_t header;  // The size of an InstructionStream up to its instructions.
    std::uint32_t data;    // Deoptimisation data, or baseline code's bytecode.
    std::uint32_t table;   // Source positions, or baseline code's bytecode offsets.
    std::uint32_t flags, size;
    std::uint32_t baseline_kind;  // Maglev's and Turbofan's follow.
  } code{};

  struct {
    std::uint32_t literals, shared, inlinings;
  } deoptimization_index{};

  struct {
    bool flags_are_raw;   // Not a small integer.
    bool position_first;  // It precedes the variables.
    std::uint32_t function_type, class_type;
  } scope{};

  struct {
    std::string_view operand_counts;  // A digit for each translation opcode. Empty before Node 22.
    std::uint32_t frame_opcodes;      // So many come first.
    std::uint32_t begin_opcode;       // The first of two.
    std::uint32_t safepoint_count;    // Its offset in their table.
  } maglev{};

  struct {
    std::uint32_t module_type;            // Zero in a build without WebAssembly.
    std::uint32_t code_size, code_index;  // In a WasmCode.
  } wasm{};

  // Each bytecode's size at each of three operand widths. Empty if the symbol was stripped.
  std::string bytecode_sizes;
};

bool HoldsV8(const LoadedBinary& binary);

// Fails for builds that we cannot read.
Result<Layout> ReadLayout(const LoadedBinary& binary, const ProcessMemory& memory);

}  // namespace pilotlight::v8
