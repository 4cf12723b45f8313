#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/x86/stack_state.h"

namespace pilotlight::symbols {

// The state of the stack at each instruction of the code that has no unwind tables, as far as it
// has been explored.
class CodeMap {
 public:
  struct Known {
    StackState state;
    std::uint8_t size = 0;
    bool is_computed_jump = false;
  };

  // What exploring must find before its assumption about the first instruction is believed.
  enum class Proof {
    kNone,         // Only no contradiction: it is a function, since it is called or has a symbol.
    kAlignedCall,  // A call with the stack aligned as the ABI demands, or else a return.
    kReturn,       // A return, or a way into known code.
    kTailCall,  // Those, or a computed jump with nothing pushed. A case of a switch could pass too.
  };

  // `gaps` is the code to explore, ascending. `budget` bounds the instructions ever decoded.
  CodeMap(const ElfFile& file, std::vector<AddressRange> gaps, std::int64_t budget)
      : file_(file), gaps_(std::move(gaps)), budget_(budget) {}

  // Follows every path from `start`. Keeps what it finds only if all of it is consistent.
  bool Explore(std::uint64_t start, const StackState& state, Proof proof);
  // Records a function, which no other function's code runs into, and queues it.
  void AddFunction(std::uint64_t start);
  // Records an address that code takes, which may be a function's, and queues it.
  void AddPointer(std::uint64_t address);
  // Records a function that never returns.
  void AddDeadEnd(std::uint64_t start) { never_returning_.insert(start); }
  // Explores the queued functions, those they call, and then those whose address they take.
  void ExploreQueued();

  std::optional<Instruction> Decode(std::uint64_t address);
  const std::vector<AddressRange>& gaps() const { return gaps_; }
  const std::map<std::uint64_t, Known>& known() const { return known_; }
  const std::set<std::uint64_t>& functions() const { return functions_; }

 private:
  class Trial;

  void ExploreFunction(std::uint64_t start);

  const ElfFile& file_;
  std::vector<AddressRange> gaps_;
  std::int64_t budget_;
  std::map<std::uint64_t, Known> known_;
  std::set<std::uint64_t> functions_;
  std::set<std::uint64_t> tried_;  // Functions.
  std::set<std::uint64_t> never_returning_;
  int nesting_ = 0;
  std::deque<std::uint64_t> called_;
  std::deque<std::uint64_t> pointed_to_;
};

}  // namespace pilotlight::symbols
