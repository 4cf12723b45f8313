#pragma once

// What the JIT compiler has made. No symbol leads to the runtime's own index of that. But each
// method follows a pointer to its header, and a header that lists this very code is unmistakable.

#include <cstdint>
#include <optional>
#include <vector>

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/unwind_info.h"

namespace pilotlight::dotnet {

// What differs between the versions.
struct Layout {
  int version = 0;
  std::uint32_t module_name = 0;        // In a Module. It points into the metadata.
  std::uint32_t dynamic_name = 0;       // In a DynamicMethodDesc.
  std::uint32_t patchpoint_locals = 0;  // In a PatchpointInfo.
  bool packs_bounds = false;
};

class CompiledMethod {
 public:
  // Nothing in a stub.
  static std::optional<CompiledMethod> Around(const ProcessMemory& memory, std::uint64_t address);

  std::uint64_t start() const { return start_; }
  std::uint64_t base() const { return start_ - functions_.front().begin; }
  const Function* FunctionAt(std::uint64_t address) const;

  // No name for the stubs that marshal calls, or if it is unreadable.
  LineText Describe(const Layout& layout, Assemblies& assemblies, std::uint64_t address) const;
  bool is_dynamic() const { return is_dynamic_; }  // So it can be collected at any time.
  // False with the process gone.
  bool IsReplaced() const;

 private:
  struct Header {  // A RealCodeHeader, which its functions follow.
    std::uint64_t debug_info, handlers, gc_info, method;
    std::uint32_t function_count;
    Function first;
  };

  static std::optional<CompiledMethod> Read(const ProcessMemory& memory, std::uint64_t start,
                                            std::uint64_t header);
  std::optional<std::uint32_t> IntermediateOffset(const Layout& layout,
                                                  std::uint64_t address) const;
  std::uint64_t ReadFingerprint() const;

  const ProcessMemory* memory_ = nullptr;
  std::uint64_t start_ = 0;
  Header header_{};
  std::vector<Function> functions_;
  bool is_dynamic_ = false;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace pilotlight::dotnet
