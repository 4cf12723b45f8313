#pragma once

// A Go function's x86-64 code, reduced to what following its paths and its pointers needs.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtimes/go/functions.h"

namespace pilotlight::go {

// Registers go by their numbers in the encoding.
inline constexpr std::uint8_t kRax = 0;
inline constexpr std::uint8_t kRsp = 4;
inline constexpr std::uint8_t kNoRegister = 16;

struct Operand {
  enum class Kind : std::uint8_t { kUnknown, kValue, kMemory };  // At the value as an address.

  Kind kind = Kind::kUnknown;
  std::uint8_t base = kNoRegister;  // The value is this register plus `offset`.
  std::uint64_t offset = 0;
};

// What a function that is called does.
enum class Callee : std::uint8_t {
  kOther,
  kNeverReturns,
  kChannel,  // May wait to send, receive or select.
  kLock,     // These three take the mutex as their first argument.
  kUnlock,
  kReadUnlock,
  kInLock,  // Only code that locks calls it.
};

struct Instruction {
  enum class Kind : std::uint8_t {
    kOther,      // If `to` is memory, it writes `size` bytes there.
    kMove,       // Of a whole word, `from` to `to`; `lea`, and adding a constant, are moves too.
    kAtomicAdd,  // Of 32 bits, as is the next.
    kCompareAndSwap,
    kCall,  // These three go to `from`.
    kJump,
    kBranch,
    kEnd,
  };

  std::uint64_t address = 0;
  Operand to;
  Operand from;
  Kind kind = Kind::kOther;
  Callee callee = Callee::kOther;
  std::uint8_t size = 0;
  std::uint16_t spoils = 0;  // A bit for each register that it otherwise changes.
};

struct Code {
  std::vector<Instruction> instructions;
  bool locks = false;
  bool unlocks = false;

  // The position of the instruction that starts at `address`.
  std::optional<std::size_t> Find(std::uint64_t address) const;
  // The positions of those that can run next.
  std::array<std::optional<std::size_t>, 2> Successors(std::size_t at) const;
  // Those that can run after `from`, without passing one for which `stops` holds.
  std::vector<bool> Reachable(std::size_t from,
                              const std::function<bool(std::size_t)>& stops) const;
};

// Decodes functions from a process's memory, once each. On other machines they are all empty.
class CodeReader {
 public:
  CodeReader(const ProcessMemory& memory, Functions& functions)
      : memory_(memory), functions_(functions) {}

  // The function around `address`, unless it never locks or unlocks. Valid until DropCaches.
  const Code* LockingCodeAt(std::uint64_t address);
  // Any function, decoded anew.
  Code Decode(const Function& function);
  Callee CalleeAt(std::uint64_t address);

  std::size_t CacheBytes() const { return bytes_; }
  void DropCaches();

 private:
  const ProcessMemory& memory_;
  Functions& functions_;
  std::unordered_map<std::uint64_t, Code> by_entry_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::go
