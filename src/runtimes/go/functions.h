#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "runtimes/go/program.h"

namespace pilotlight::go {

struct Function {
  std::uint64_t entry = 0;
  std::uint64_t end = 0;
  std::string name;  // It only ever guides a guess: the names that users see come from the binary.
  bool is_special = false;  // Outside the runtime, only wrappers that the compiler made are.

  bool IsRuntime() const {
    return name.starts_with("runtime.") || name.starts_with("internal/runtime/");
  }
  bool IsSync() const { return name.starts_with("sync.") || name.starts_with("internal/sync."); }
};

// A running program's functions, from the table that it keeps for walking its own stacks.
class Functions {
 public:
  Functions(const Program::FunctionTable& table, const ProcessMemory& memory)
      : table_(table), memory_(memory) {}

  // One without a name if the address is not in Go code. Valid until DropCaches.
  const Function& At(std::uint64_t address);

  std::size_t CacheBytes() const { return bytes_; }
  void DropCaches();

 private:
  struct Entry {
    std::uint32_t start;
    std::uint32_t details;  // From the start of the table.
  };
  Entry EntryAt(std::uint64_t index);

  Program::FunctionTable table_;
  const ProcessMemory& memory_;
  std::map<std::uint64_t, Function> by_end_;
  std::unordered_map<std::uint64_t, std::string> pages_;  // Of the table's entries.
  std::size_t bytes_ = 0;
  Function unknown_;
};

}  // namespace pilotlight::go
