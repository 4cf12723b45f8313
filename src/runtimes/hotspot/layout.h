#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "runtimes/hotspot/vm_tables.h"

namespace pilotlight::hotspot {

// One part of the code cache. Its map has a byte for each segment: zero where a block starts, else
// a number of segments to go back.
struct CodeHeap {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t segment_map = 0;
  std::uint32_t segment_shift = 0;
};

// Where things are in one JVM. The nested structs hold offsets and sizes, under HotSpot's names.
struct Layout {
  using Offset = std::uint32_t;

  int version = 0;
  std::vector<CodeHeap> heaps;
  std::uint64_t call_stub_return = 0;  // Where Java code returns to when the VM has called it.
  std::uint64_t codelet_queue = 0;     // The interpreter's StubQueue.
  std::uint64_t stub_list = 0;         // The address of StubCodeDesc::_list. Zero if stripped.
  std::uint64_t unloaded_classes = 0;  // The address of their count. Zero without UsePerfData.

  struct {
    Offset size, used;
  } block{};
  struct {
    Offset name, size, frame_size, code;
    Offset mutable_data, relocation_size;  // From 25.
  } blob{};
  struct {
    Offset size, method, compile_id, verified_entry, stubs, orig_pc, deopt_handler,
        deopt_mh_handler, scopes_pcs, scopes_data;
    Offset metadata, dependencies;               // Until 21.
    Offset immutable_data, immutable_data_size;  // From 25.
  } nmethod{};
  struct {
    Offset size, pc, scope;
  } pc_desc{};
  struct {
    Offset const_method;
  } method{};
  struct {
    Offset size, constants, words, flags, code_size, name_index;
  } const_method{};
  struct {
    Offset size, holder, source_file_index;
  } pool{};
  struct {
    Offset name;
  } klass{};
  struct {
    Offset length, body;
  } symbol{};
  struct {
    Offset buffer, begin, end;
  } queue{};
  struct {
    Offset size, description;
  } codelet{};

  // Null if the address is not in the code cache.
  const CodeHeap* HeapOf(std::uint64_t address) const {
    for (const CodeHeap& heap : heaps) {
      if (address >= heap.start && address < heap.end) return &heap;
    }
    return nullptr;
  }

  // Addresses within an nmethod became offsets, and its debug information moved to the C heap.
  bool has_compact_nmethods() const { return version >= 25; }
  // Compressed numbers avoid the byte zero.
  bool excludes_zero_byte() const { return version >= 21; }
};

// Fails with kUnavailable while the JVM has not yet generated the code that calls Java.
Result<Layout> ReadLayout(const VmTables& tables, const ProcessMemory& memory);

}  // namespace pilotlight::hotspot
