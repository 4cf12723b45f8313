#pragma once

#include <cstdint>
#include <optional>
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

// Nothing unless a live code object with that fingerprint is at `address`.
std::optional<CodeObject> ReadCodeObject(const PythonLayout& layout, const ProcessMemory& memory,
                                         std::uint64_t address, std::uint64_t fingerprint);

}  // namespace pilotlight::python
