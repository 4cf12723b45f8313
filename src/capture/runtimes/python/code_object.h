#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "capture/runtimes/process_memory.h"
#include "capture/runtimes/python/layout.h"
#include "capture/runtimes/python/line_table.h"

namespace pilotlight::python {

struct CodeObject {
  std::string name;
  std::string file;
  std::uint32_t first_line = 0;
  LineTable lines;
  bool is_shim = false;  // The interpreter's own, which tracebacks leave out.
};

// One frame of the reader's notes.
struct NotedFrame {
  std::uint64_t code = 0;  // Zero if it only marks a call of the evaluation loop.
  std::uint64_t fingerprint = 0;
  std::uint32_t offset = 0;
  bool is_entry = false;
  std::optional<PythonBody> body;

  // Removes it from the front of `notes`, which must not be empty.
  static NotedFrame Take(std::span<const std::uint64_t>& notes);
};

// Nothing unless what is in memory now has the frame's fingerprint. A body that has been freed has
// no lines, and perhaps no file.
std::optional<CodeObject> ReadCodeObject(const PythonLayout& layout, const ProcessMemory& memory,
                                         const NotedFrame& frame);

}  // namespace pilotlight::python
