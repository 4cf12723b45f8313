#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtimes/hotspot/cache_validator.h"
#include "runtimes/managed_stack.h"

namespace pilotlight::hotspot {

// One piece of generated code: what HotSpot calls a CodeBlob.
struct Blob : CacheEntry {
  enum class Kind {
    kCompiled,       // A Java method, by any compiler.
    kNativeWrapper,  // Calls a native method, or is an intrinsic that stands for one.
    kInterpreter,
    kFrameless,  // Only passes a call on: an adapter, or the dispatch of a virtual call.
    kUpcall,     // Is called by native code through the foreign function interface.
    kStub,
  };

  // The compiler's record of which bytecode, in which inlined method, an instruction comes from.
  struct PcDesc {
    std::int32_t offset;  // From `code` to the end of the instruction.
    std::uint32_t scope;  // In the scopes' data. Zero for none.
  };

  Kind kind = Kind::kStub;
  std::uint64_t start = 0;  // Of its block in the code heap.
  std::uint64_t end = 0;
  std::uint64_t frame_size = 0;  // In bytes, with the return address. Zero if it varies.
  std::string name;

  // The rest is for Java methods.
  std::uint64_t method = 0;
  std::uint64_t code = 0;
  std::uint64_t verified_entry = 0;  // Before it, only the receiver's class is checked.
  std::uint64_t stubs = 0;           // Where its instructions end and its trampolines start.
  std::array<std::uint64_t, 2> deopt_handlers{};
  std::int32_t original_pc_slot = 0;  // Where a deoptimised frame has its true address.
  std::uint64_t scopes = 0;
  std::uint64_t scopes_size = 0;
  std::uint64_t metadata = 0;  // The array that scopes find their methods in.
  std::vector<PcDesc> pc_descs;

  std::map<std::uint32_t, std::shared_ptr<const ManagedFrame>> frames;  // By scope.

  bool is_java() const { return kind == Kind::kCompiled || kind == Kind::kNativeWrapper; }

  // The first one at or after `address`, or null.
  const PcDesc* PcDescFrom(std::uint64_t address) const;
};

// The blob that has `address` in it now, or null.
std::shared_ptr<Blob> ReadBlob(const Layout& layout, const ProcessMemory& memory,
                               std::uint64_t address);

}  // namespace pilotlight::hotspot
