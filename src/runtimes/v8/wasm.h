#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>

#include "base/monotonic.h"
#include "runtimes/managed_stack.h"
#include "runtimes/v8/heap.h"

namespace pilotlight::v8 {

// By function index: from a module's name section, else from its exports.
std::map<std::uint32_t, std::string> ReadWasmNames(const ProcessMemory& memory, std::uint64_t start,
                                                   std::uint64_t size);

// Names compiled WebAssembly. V8 keeps that in C++ objects of which no symbol tells the layout, so
// their fields are recognised by what they point to.
class WasmModules {
 public:
  explicit WasmModules(Heap& heap) : heap_(heap) {}

  // `instance` is what a frame of WebAssembly holds. Its module is known from then on.
  void AddInstance(std::uint64_t instance);
  // Null if no known module has a function there.
  std::shared_ptr<const ManagedFrame> FrameAt(std::uint64_t address);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

 private:
  struct Module {
    std::string file;
    std::map<std::uint32_t, std::string> names;
  };
  struct Code {  // A WasmCode.
    std::uint64_t object, module, start;
    std::uint32_t size, index;
    bool operator==(const Code&) const = default;
  };
  struct Known {
    Code code;
    std::shared_ptr<const ManagedFrame> frame;  // Once it was asked for.
  };

  void AddModule(const Object& module_object);
  std::optional<Code> ReadCode(std::uint64_t object) const;
  void ListCode(std::uint64_t module);
  Known* Find(std::uint64_t address);

  Heap& heap_;
  std::unordered_set<std::uint64_t> instances_;
  std::map<std::uint64_t, Module> modules_;  // By the address of the NativeModule.
  std::map<std::uint64_t, Known> codes_;     // By start.
  Instant next_listing_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
