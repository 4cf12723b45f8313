#include "runtimes/hotspot/nearest_scope.h"

#include <algorithm>
#include <vector>

#include "runtimes/hotspot/instructions.h"

namespace pilotlight::hotspot {
namespace {

using symbols::Instruction;

constexpr int kMaxInstructions = 256;
constexpr std::uint64_t kLongestInstruction = 15;
constexpr std::uint64_t kLongestTrap = 96;
constexpr std::uint64_t kWindow = 512;

// The scope of the uncommon trap at `start`, or zero if none is there. A trap saves some registers,
// loads its reason, which is a small negative number, and makes a call.
std::uint32_t TrapScope(const Blob& blob, const ProcessMemory& memory, std::uint64_t start) {
  const Blob::PcDesc* desc = blob.PcDescFrom(start + 1);
  if (desc == nullptr || blob.code + desc->offset - start > kLongestTrap) return 0;
  const StructCopy code(memory, start, blob.code + desc->offset - start);
  for (std::size_t at = 0; at < code.size(); at += kIsArm64 ? 4 : 1) {
    if (machine::LoadsTrapReason(code.Slice(at))) return desc->scope;
  }
  return 0;
}

}  // namespace

std::uint32_t NearestScope(const Blob& blob, const ProcessMemory& memory, std::uint64_t pc) {
  StructCopy code(memory, pc, kWindow);
  std::vector<std::uint64_t> loops;  // The backward branches that have been taken once.
  for (int count = 0; count < kMaxInstructions && pc >= blob.code && pc < blob.stubs; ++count) {
    if (pc - code.address() > kWindow - kLongestInstruction) code = {memory, pc, kWindow};
    const auto instruction = machine::Decode(code.Slice(pc - code.address()), pc);
    if (!instruction) break;
    const std::uint64_t next = pc + instruction->size;
    const Blob::PcDesc* desc = blob.PcDescFrom(pc + 1);
    if (desc != nullptr && blob.code + desc->offset <= next) return desc->scope;

    const Instruction::Flow flow = instruction->flow;
    if (flow == Instruction::Flow::kReturn || flow == Instruction::Flow::kTrap) return 0;
    bool is_taken = flow == Instruction::Flow::kJump;
    if (flow == Instruction::Flow::kBranch && instruction->target > pc) {
      if (const std::uint32_t scope = TrapScope(blob, memory, instruction->target)) return scope;
    } else if (flow == Instruction::Flow::kBranch && std::ranges::count(loops, pc) == 0) {
      loops.push_back(pc);
      is_taken = true;
    }
    pc = is_taken ? instruction->target : next;
  }
  const Blob::PcDesc* desc = pc >= blob.code ? blob.PcDescFrom(pc + 1) : nullptr;
  return desc != nullptr ? desc->scope : 0;
}

}  // namespace pilotlight::hotspot
