#include "runtimes/go/code.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace pilotlight::go {
namespace {

constexpr std::uint64_t kLargestFunction = 64 << 10;

// By how their names start, after any "internal/". The first that fits counts.
constexpr auto kCallees = std::to_array<std::pair<std::string_view, Callee>>({
    {"runtime.panic", Callee::kNeverReturns},
    {"runtime.gopanic", Callee::kNeverReturns},
    {"runtime.goPanic", Callee::kNeverReturns},
    {"runtime.throw", Callee::kNeverReturns},
    {"runtime.morestack", Callee::kNeverReturns},  // It starts the function over.
    {"runtime.block", Callee::kNeverReturns},
    {"runtime.chansend", Callee::kChannel},
    {"runtime.chanrecv", Callee::kChannel},
    {"runtime.selectgo", Callee::kChannel},
    {"sync.(*Mutex).Lock", Callee::kLock},
    {"sync.(*Mutex).lockSlow", Callee::kLock},
    {"sync.(*Mutex).TryLock", Callee::kLock},
    {"sync.(*RWMutex).Lock", Callee::kLock},
    {"sync.(*RWMutex).RLock", Callee::kLock},
    {"sync.(*RWMutex).Try", Callee::kLock},
    {"sync.(*Mutex).Unlock", Callee::kUnlock},
    {"sync.(*Mutex).unlockSlow", Callee::kUnlock},
    {"sync.(*RWMutex).Unlock", Callee::kUnlock},
    {"sync.(*RWMutex).RUnlock", Callee::kReadUnlock},
    {"sync.(*RWMutex).rUnlockSlow", Callee::kReadUnlock},
    {"sync.runtime_SemacquireRWMutexR", Callee::kInLock},
    {"sync.runtime_SemacquireMutex", Callee::kInLock},
});

std::uint8_t NumberOf(ZydisRegister name) {
  const int number =
      ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
  return number >= 0 && number < kNoRegister ? number : kNoRegister;
}

Operand OperandOf(const ZydisDecodedOperand& operand, std::uint64_t next_address) {
  using enum Operand::Kind;
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    return {kValue, kNoRegister,
            operand.imm.value.u + (operand.imm.is_relative ? next_address : 0)};
  }
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    const std::uint8_t number = NumberOf(operand.reg.value);
    return {number == kNoRegister ? kUnknown : kValue, number};
  }
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE ||
      operand.mem.segment == ZYDIS_REGISTER_FS) {
    return {};
  }
  const std::uint64_t base = operand.mem.base == ZYDIS_REGISTER_RIP ? next_address : 0;
  return {operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN ? kValue : kMemory, NumberOf(operand.mem.base),
          base + operand.mem.disp.value};
}

Instruction Reduce(const ZydisDecodedInstruction& decoded,
                   std::span<const ZydisDecodedOperand> operands, std::uint64_t address) {
  using enum Instruction::Kind;
  const std::uint64_t next = address + decoded.length;
  const Operand first = operands.empty() ? Operand() : OperandOf(operands[0], next);
  const Operand second = operands.size() < 2 ? Operand() : OperandOf(operands[1], next);
  const bool is_constant = second.kind == Operand::Kind::kValue && second.base == kNoRegister;
  const bool to_register = first.kind == Operand::Kind::kValue;
  const bool is_word = decoded.operand_width == 64;
  const bool is_half = decoded.operand_width == 32;
  const ZydisMnemonic mnemonic = decoded.mnemonic;

  if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR) return {address, {}, first, kBranch};
  if (mnemonic == ZYDIS_MNEMONIC_JMP) return {address, {}, first, kJump};
  if (mnemonic == ZYDIS_MNEMONIC_CALL) return {address, {}, first, kCall};
  if (mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_INT3 ||
      mnemonic == ZYDIS_MNEMONIC_UD2) {
    return {.address = address, .kind = kEnd};
  }
  if ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA) &&
      (is_word || (is_half && is_constant && to_register))) {
    return {address, first, second, kMove};
  }
  if (mnemonic == ZYDIS_MNEMONIC_ADD && is_word && is_constant && to_register) {
    return {address, first, {first.kind, first.base, second.offset}, kMove};
  }
  Instruction other{.address = address, .from = second};
  if (mnemonic == ZYDIS_MNEMONIC_XADD && is_half) other.kind = kAtomicAdd;
  if (mnemonic == ZYDIS_MNEMONIC_CMPXCHG && is_half) other.kind = kCompareAndSwap;
  for (const ZydisDecodedOperand& operand : operands) {
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    const Operand written = OperandOf(operand, next);
    if (written.kind == Operand::Kind::kValue) other.spoils |= 1U << written.base;
    if (written.kind != Operand::Kind::kMemory) continue;
    other.to = written;
    other.size = static_cast<std::uint8_t>(operand.size / 8);
  }
  return other;
}

}  // namespace

std::optional<std::size_t> Code::Find(std::uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  if (found == instructions.end() || found->address != address) return std::nullopt;
  return found - instructions.begin();
}

std::array<std::optional<std::size_t>, 2> Code::Successors(std::size_t at) const {
  using enum Instruction::Kind;
  const Instruction& instruction = instructions[at];
  std::array<std::optional<std::size_t>, 2> next;
  if (instruction.kind == kEnd || instruction.callee == Callee::kNeverReturns) return next;
  if (instruction.kind != kJump && at + 1 < instructions.size()) next[0] = at + 1;
  if ((instruction.kind == kJump || instruction.kind == kBranch) &&
      instruction.from.base == kNoRegister) {
    next[1] = Find(instruction.from.offset);
  }
  return next;
}

std::vector<bool> Code::Reachable(std::size_t from,
                                  const std::function<bool(std::size_t)>& stops) const {
  std::vector<bool> reached(instructions.size());
  for (std::vector<std::size_t> open{from}; !open.empty();) {
    const std::size_t at = open.back();
    open.pop_back();
    for (const std::optional<std::size_t> next : Successors(at)) {
      if (!next || reached[*next]) continue;
      reached[*next] = true;
      if (!stops(*next)) open.push_back(*next);
    }
  }
  return reached;
}

Callee CodeReader::CalleeAt(std::uint64_t address) {
  constexpr std::string_view kInternal = "internal/";
  std::string_view name = functions_.At(address).name;
  if (name.starts_with(kInternal)) name.remove_prefix(kInternal.size());
  const auto* known = std::ranges::find_if(
      kCallees, [name](const auto& callee) { return name.starts_with(callee.first); });
  return known == kCallees.end() ? Callee::kOther : known->second;
}

Code CodeReader::Decode(const Function& function) {
  Code code;
  const std::uint64_t size = function.end - function.entry;
  if (kHostMachine != Machine::kX86 || size > kLargestFunction) return code;
  const std::string bytes = memory_.Bytes(function.entry, size).value_or("");
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  for (std::size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeFull(
           &decoder, bytes.data() + at, bytes.size() - at, &decoded, operands.data()));
       at += decoded.length) {
    Instruction& instruction = code.instructions.emplace_back(
        Reduce(decoded, std::span(operands).first(decoded.operand_count), function.entry + at));
    if (instruction.kind != Instruction::Kind::kCall) continue;
    instruction.spoils = ~(1U << kRsp) & UINT16_MAX;
    if (instruction.from.base != kNoRegister) continue;
    instruction.callee = CalleeAt(instruction.from.offset);
    code.locks |= instruction.callee == Callee::kLock || instruction.callee == Callee::kInLock;
    code.unlocks |=
        instruction.callee == Callee::kUnlock || instruction.callee == Callee::kReadUnlock;
    constexpr unsigned kR11 = 11;
    if (functions_.At(instruction.from.offset).name.contains("gcWriteBarrier")) {
      instruction.spoils = 1U << kR11;
    }
  }
  return code;
}

const Code* CodeReader::LockingCodeAt(std::uint64_t address) {
  const Function& function = functions_.At(address);
  const auto [entry, added] = by_entry_.try_emplace(function.entry);
  if (added && !function.IsRuntime() && !function.IsSync()) {
    Code code = Decode(function);
    if (code.locks || code.unlocks) entry->second = std::move(code);
    bytes_ += 2 * sizeof(Code) + entry->second.instructions.capacity() * sizeof(Instruction);
  }
  return entry->second.instructions.empty() ? nullptr : &entry->second;
}

void CodeReader::DropCaches() {
  by_entry_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::go
