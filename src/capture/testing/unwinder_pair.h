#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/process/code_files.h"
#include "capture/testing/tracee.h"

struct Dwfl;

namespace pilotlight {

// Each frame's address, innermost first. A caller's lies inside its call instruction.
struct Walk {
  std::vector<RuntimeAddress> frames;
  bool whole = false;
};

// Our unwinder and libdw's, on one stopped process. They share neither code nor input.
class UnwinderPair {
 public:
  UnwinderPair(const Tracee& tracee, CodeFiles& files) : tracee_(tracee), files_(files) {}

  // Call it at each stop, before the others.
  void FollowMappings();

  Walk Ours();
  Walk Libdws();

  bool IsCode(RuntimeAddress address) const { return space_.Find(address) != nullptr; }
  // False where libdw can only guess from the frame pointer.
  bool HasCfi(RuntimeAddress address) const;
  // "libc.so.6+0x9a2f1 malloc"
  std::string Describe(RuntimeAddress address) const;

 private:
  RuleAnswer RuleAt(RuntimeAddress address);

  const Tracee& tracee_;
  CodeFiles& files_;
  std::size_t mapping_count_ = 0;
  Space space_;
  RuntimeAddress stack_top_;
  std::shared_ptr<Dwfl> dwfl_;
};

}  // namespace pilotlight
