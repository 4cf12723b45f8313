#pragma once

// Reads offsets out of small functions of the Go runtime.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "unwind/address.h"

namespace pilotlight::symbols {

// The offset of g.labels, from the code of runtime_setProfLabel.
std::optional<std::uint64_t> FindLabelsOffset(Machine machine, std::string_view code);

// Where thread-local storage has the running goroutine.
struct GoroutineSlot {
  std::uint64_t value = 0;   // The offset from the thread pointer.
  bool is_indirect = false;  // If so, `value` is the address of a word that has the offset.

  bool operator==(const GoroutineSlot&) const = default;
};

// From code at `address` that begins by loading the goroutine from there.
std::optional<GoroutineSlot> FindGoroutineSlot(Machine machine, std::string_view code,
                                               std::uint64_t address);

// What an instruction does with an address that the code itself gives.
struct GoReference {
  enum class Kind {
    kTake,  // Puts it into a register.
    kLoad,  // Of a whole word.
    kCall,
    kStoreField,  // Of a word, at this offset from the function's first argument.
  };
  Kind kind{};
  std::uint64_t address = 0;

  bool operator==(const GoReference&) const = default;
};

// In the order of the code, which is at `address`.
std::vector<GoReference> FindReferences(Machine machine, std::string_view code,
                                        std::uint64_t address);

}  // namespace pilotlight::symbols
