#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/go/module_data.h"

namespace pilotlight::symbols {

// A number that is the same over a stretch of a function's code.
struct GoRun {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::int32_t value = 0;
};

struct GoFunction {
  AddressRange range;
  std::string_view name;
  std::uint32_t start_line = 0;  // From Go 1.20.
  bool is_top_frame = false;
  bool writes_stack_pointer = false;  // In ways that `stack_depths` does not follow.
  bool is_assembly = false;
  std::vector<GoRun> stack_depths;

  // For GoTable's methods.
  std::uint32_t files = 0;
  std::uint32_t lines = 0;
  std::uint32_t inlined_calls = 0;
  std::uint32_t first_file = 0;
  std::optional<std::uint32_t> inline_tree;
};

struct GoInlinedCall {
  std::string_view name;
  std::uint32_t start_line = 0;
  std::uint64_t call_address = 0;  // An instruction that has the call's own file, line and parent.
};

// The table by which the Go runtime, from 1.18 on, walks and prints its own stacks: the pclntab.
// Stripping never removes it.
class GoTable {
 public:
  static std::optional<GoTable> Find(const ElfFile& file);

  // Where its parts are loaded, and the descriptors of the program's types.
  struct Places {
    std::uint64_t text = 0;
    std::uint64_t functions = 0;
    std::uint64_t names = 0;
    AddressRange types;
  };
  const Places& places() const { return places_; }

  std::size_t size() const { return function_count_; }
  // Ascending. The range is empty for an entry that is damaged, or is C code.
  GoFunction FunctionAt(std::size_t index) const;

  // Decodes the `files`, `lines` or `inlined_calls` of a function.
  std::vector<GoRun> Runs(std::uint32_t table, std::uint64_t start) const;
  std::string_view FileName(const GoFunction& function, std::int32_t number) const;
  std::optional<GoInlinedCall> InlinedCall(const GoFunction& function, std::int32_t number) const;

 private:
  static std::optional<GoTable> ReadAt(const ElfFile& file, std::uint64_t address);
  void FindInlineTrees(const ElfFile& file, const GoModuleData& module);
  bool HasSoundInlineTrees() const;

  bool has_start_lines_ = false;
  std::uint64_t instruction_size_ = 1;
  Places places_;
  std::size_t function_count_ = 0;
  std::string_view names_;
  std::string_view file_numbers_;
  std::string_view file_names_;
  std::string_view runs_;
  std::string_view functions_;
  std::string_view inline_trees_;
};

}  // namespace pilotlight::symbols
