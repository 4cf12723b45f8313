#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pilotlight {

// The running kernel's functions, in about 2 MB. Safe to read from several threads.
class KernelSymbols {
 public:
  struct Symbol {  // Views that live as long as the table.
    std::string_view name;
    std::string_view module;  // Empty for the kernel itself; "bpf" for a BPF program.
  };

  // From /proc/kallsyms and /proc/modules. kDenied if the kernel hides its addresses.
  static Result<KernelSymbols> Load();
  // From files in the same formats. The list of modules may be missing.
  static Result<KernelSymbols> Load(const std::string& kallsyms_path,
                                    const std::string& modules_path);

  // Nothing for code that was loaded since, or that the kernel does not list.
  std::optional<Symbol> Find(std::uint64_t address) const;

 private:
  class Builder;

  // Functions of one module that follow each other without a gap, as far as is known.
  struct Region {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint32_t module = 0;  // An offset in `names_`.
    std::uint32_t first_function = 0;
    std::uint32_t function_count = 0;
  };
  struct Function {
    std::uint32_t offset = 0;  // In its region.
    std::uint32_t name = 0;    // An offset in `names_`.
  };

  std::vector<Region> regions_;  // Ascending.
  std::vector<Function> functions_;
  std::string names_;  // Each ends with a zero.
};

}  // namespace pilotlight
