#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtimes/process_memory.h"
#include "runtimes/python/layout.h"
#include "runtimes/python/line_table.h"

namespace pilotlight::python {

struct CodeObject {
  std::string name;
  std::string file;
  std::uint32_t first_line = 0;
  LineTable lines;
  bool is_shim = false;  // The interpreter's own, which tracebacks leave out.
};

// One frame of the reader's output.
struct RawFrame {
  std::uint64_t code = 0;  // Zero if it only marks a call of the evaluation loop.
  std::uint64_t fingerprint = 0;
  std::uint32_t offset = 0;
  bool is_entry = false;
  std::optional<PythonBody> body;

  // Removes it from the front of `output`, which must not be empty.
  static RawFrame Take(std::span<const std::uint64_t>& output);
};

// Nothing unless what is in memory now has the frame's fingerprint. A body that has been freed has
// no lines, and perhaps no file.
std::optional<CodeObject> ReadCodeObject(const PythonLayout& layout, const ProcessMemory& memory,
                                         const RawFrame& frame);

// The one that the reader would give this code object.
std::uint64_t FingerprintOf(const PythonLayout& layout, const ProcessMemory& memory,
                            const PyView& code);

// A `str` in UTF-8. Empty if it cannot be read.
std::string ReadString(const PythonLayout& layout, const ProcessMemory& memory,
                       std::uint64_t address);

}  // namespace pilotlight::python
