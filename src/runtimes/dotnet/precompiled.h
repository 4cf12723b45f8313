#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/pe_image.h"
#include "runtimes/dotnet/unwind_info.h"

namespace pilotlight::dotnet {

// A loaded ReadyToRun assembly. Its code runs until it is hot enough to be compiled again.
class PrecompiledImage {
 public:
  // The one whose code is mapped from `code_start`.
  static std::optional<PrecompiledImage> Find(const ProcessMemory& memory, std::uint64_t code_start,
                                              Assemblies& assemblies);

  std::uint64_t base() const { return base_; }

  // Nothing in the stubs between them.
  std::optional<std::pair<Function, LineText>> FunctionAt(std::uint64_t address) const;

  std::size_t MemoryBytes() const { return sizeof *this + 4 * methods_.capacity(); }

 private:
  void ListMethods(const Directory& entry_points);

  const ProcessMemory* memory_ = nullptr;
  std::uint64_t base_ = 0;
  Directory functions_;
  std::shared_ptr<const Assembly> assembly_;
  std::vector<std::uint32_t> methods_;  // Of each function. Zero for generic ones and for handlers.
};

}  // namespace pilotlight::dotnet
