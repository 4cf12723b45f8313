#include "symbols/allocator_sites.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "symbols/elf/symbol_table.h"
#include "symbols/x86/instruction.h"

namespace pilotlight {
namespace {

// Sites travel among the runtime symbols, numbered after this, with the rest packed as their size.
constexpr std::string_view kSitePrefix = "allocator site ";

}  // namespace

std::vector<AllocatorSite> AllocatorSitesOf(const Image& image) {
  std::vector<AllocatorSite> sites;
  for (auto at = image.runtime_symbols.lower_bound(kSitePrefix);
       at != image.runtime_symbols.end() && at->first.starts_with(kSitePrefix); ++at) {
    const auto [address, packed] = at->second;
    if (packed % 256 > kRoleResize) continue;
    sites.push_back({address, static_cast<AllocatorRole>(packed % 256),
                     static_cast<std::uint8_t>(packed >> 8), (packed >> 16 & 1) != 0,
                     (packed >> 17 & 1) != 0});
  }
  return sites;
}

namespace symbols {
namespace {

using Flow = Instruction::Flow;

constexpr std::size_t kMaxFunctions = 48;
constexpr std::size_t kMaxInstructions = 8192;  // Of a function and those that it ends in.
constexpr std::size_t kMaxReturns = 12;

struct Function {
  std::string_view name;
  AllocatorRole role;
  bool is_common = false;
};

constexpr auto kFunctions = std::to_array<Function>({
    {"malloc", kRoleAllocate, true},
    {"calloc", kRoleAllocateArray, true},
    {"realloc", kRoleResize, true},
    {"free", kRoleFree},
    {"memalign", kRoleAllocateAligned},
    {"aligned_alloc", kRoleAllocateAligned},
    {"posix_memalign", kRoleAllocateInto},
    {"mallocx", kRoleAllocate},
    {"rallocx", kRoleResize},
    {"dallocx", kRoleFree},
    {"sdallocx", kRoleFree},
    {"free_sized", kRoleFree},
    {"free_aligned_sized", kRoleFree},
    {"_Znwm", kRoleAllocate, true},
});

std::optional<Function> FunctionNamed(std::string_view name) {
  for (const std::string_view prefix : {"je_", "_rjem_", "tc_", "mi_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto* known = std::ranges::find(kFunctions, name, &Function::name);
  if (known != kFunctions.end()) return *known;
  // The other forms of new and delete, but for placement's and the compiler's split-off parts.
  if (name.contains('.') || name.size() < 5) return std::nullopt;
  const std::string_view head = name.substr(0, 4);
  const std::string_view rest = name.substr(4);
  const auto is_standard = [](std::string_view more) {
    return more.empty() || more.starts_with("RKSt9nothrow_t") ||
           more.starts_with("St11align_val_t");
  };
  if ((head == "_Znw" || head == "_Zna") && rest.starts_with('m') && is_standard(rest.substr(1))) {
    return Function{"new", kRoleAllocate};
  }
  if ((head == "_Zdl" || head == "_Zda") && rest.starts_with("Pv") &&
      is_standard(rest.substr(rest.starts_with("Pvm") ? 3 : 2))) {
    return Function{"delete", kRoleFree};
  }
  return std::nullopt;
}

std::optional<Instruction> DecodeArm64(std::string_view code, std::uint64_t address) {
  std::uint32_t word = 0;
  if (code.size() < sizeof word) return std::nullopt;
  std::memcpy(&word, code.data(), sizeof word);
  const auto to = [&](Flow flow, int first_bit, int bits) {
    const auto offset = static_cast<std::int32_t>(word << (32 - first_bit - bits)) >> (32 - bits);
    return Instruction{.size = 4, .flow = flow, .target = address + std::int64_t{offset} * 4};
  };
  if (word == 0xd65f03c0) return Instruction{.size = 4, .flow = Flow::kReturn};
  if ((word & 0xfc000000) == 0x14000000) return to(Flow::kJump, 0, 26);
  if ((word & 0xfc000000) == 0x94000000) return to(Flow::kCall, 0, 26);
  if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
    return to(Flow::kBranch, 5, 19);
  }
  if ((word & 0x7e000000) == 0x36000000) return to(Flow::kBranch, 5, 14);
  const bool is_call = (word & 0xfe600000) == 0xd6200000;
  const bool leaves = (word & 0xfe000000) == 0xd6000000 || (word & 0xffe0001f) == 0xd4200000;
  return Instruction{.size = 4,
                     .flow = is_call                     ? Flow::kCall
                             : leaves || word >> 16 == 0 ? Flow::kTrap
                                                         : Flow::kNext,
                     .is_padding = word == 0xd503201f};
}

class CodeWalker {
 public:
  explicit CodeWalker(const ElfFile& file) : file_(file) {
    // A library calls even its own exported functions through its PLT.
    std::map<std::string_view, std::uint64_t> own;
    for (const Symbol& symbol : ReadOwnSymbols(file, [](std::string_view) { return true; })) {
      if (symbol.end > symbol.start) own.emplace(symbol.name, symbol.start);
    }
    for (const PltTarget& target : FindPltTargets(file)) {
      const auto found = own.find(target.symbol);
      if (found != own.end()) behind_stubs_.emplace(target.stub.start, found->second);
    }
  }

  // Only instructions that are reached from the entry, so no probe lands inside one. A return that
  // is missed, as behind an indirect jump, only loses samples.
  std::set<std::uint64_t> Returns(std::uint64_t entry) const {
    std::set<std::uint64_t> returns;
    std::set<std::uint64_t> seen;
    std::vector<std::uint64_t> pending{entry};
    while (!pending.empty() && seen.size() < kMaxInstructions && returns.size() < kMaxReturns) {
      std::uint64_t address = pending.back();
      pending.pop_back();
      if (const auto stub = behind_stubs_.find(address); stub != behind_stubs_.end()) {
        address = stub->second;
      }
      const std::optional<Instruction> instruction = At(address);
      if (!instruction || !seen.insert(address).second) continue;
      const Flow flow = instruction->flow;
      const std::uint64_t next = address + instruction->size;
      if (flow == Flow::kReturn) returns.insert(address);
      if (flow == Flow::kJump || flow == Flow::kBranch) pending.push_back(instruction->target);
      // Padding after a call means that it does not return.
      const bool returns_here = flow == Flow::kCall && !At(next).value_or(Instruction()).is_padding;
      if (flow == Flow::kNext || flow == Flow::kBranch || returns_here) pending.push_back(next);
    }
    return returns;
  }

  // The first instruction that the kernel can emulate, if the arguments and the stack pointer are
  // still as at the entry there.
  std::optional<std::uint64_t> CheapEntry(std::uint64_t address) const {
    constexpr std::array<std::uint8_t, 3> kArguments{5, 4, 1};  // DWARF's rdi, rsi and rdx.
    for (int count = 0; count < 8 && file_.machine() == Machine::kX86; ++count) {
      const std::optional<Instruction> instruction = At(address);
      if (!instruction) break;
      const Flow flow = instruction->flow;
      if (flow == Flow::kBranch || (flow == Flow::kJump && instruction->target != 0) ||
          (instruction->stack == Instruction::Stack::kPush && instruction->operand)) {
        return address;
      }
      const std::string_view bytes = file_.BytesAt(address);
      const bool only_compares =
          bytes.starts_with("\x48\x85") ||
          ((bytes.starts_with("\x48\x81") || bytes.starts_with("\x48\x83")) &&
           (bytes[2] & 0x38) == 0x38);
      const bool may_change =
          !only_compares && std::ranges::count(kArguments, instruction->operand);
      if (flow != Flow::kNext || instruction->stack != Instruction::Stack::kUnchanged ||
          may_change) {
        break;
      }
      address += instruction->size;
    }
    return std::nullopt;
  }

  std::optional<Instruction> At(std::uint64_t address) const {
    if (FindContaining(file_.code(), address) == nullptr) return std::nullopt;
    const std::string_view code = file_.BytesAt(address);
    return file_.machine() == Machine::kX86 ? Instruction::Decode(code, address)
                                            : DecodeArm64(code, address);
  }

 private:
  const ElfFile& file_;
  std::map<std::uint64_t, std::uint64_t> behind_stubs_;
};

}  // namespace

void AddAllocatorSites(const ElfFile& file, Image::RuntimeSymbols& runtime_symbols) {
  std::map<std::uint64_t, Function> functions;  // Many names are aliases.
  std::set<std::string_view> names;
  const auto is_allocator = [](std::string_view name) { return FunctionNamed(name).has_value(); };
  for (const Symbol& symbol : ReadOwnSymbols(file, is_allocator)) {
    const Function function = *FunctionNamed(symbol.name);
    if (functions.size() == kMaxFunctions || symbol.end == symbol.start) continue;
    functions.try_emplace(symbol.start, function).first->second.is_common |= function.is_common;
    names.insert(function.name);
  }
  if (!file.machine() || !names.contains("malloc") || !names.contains("free")) return;

  const CodeWalker code(file);
  std::uint64_t number = 0;
  for (const auto& [entry, function] : functions) {
    if (!code.At(entry)) continue;
    const auto add = [&, &function = function](std::uint64_t address, AllocatorRole role,
                                               bool is_stepped) {
      const std::uint64_t packed = role | number << 8 | std::uint64_t{function.is_common} << 16 |
                                   std::uint64_t{is_stepped} << 17;
      runtime_symbols.emplace(fmt::format("{}{}", kSitePrefix, runtime_symbols.size()),
                              Image::RuntimeSymbol{{address}, packed});
    };
    const std::optional<std::uint64_t> cheap = code.CheapEntry(entry);
    add(cheap.value_or(entry), function.role, !cheap);
    if (function.role != kRoleFree) {
      for (const std::uint64_t address : code.Returns(entry)) {
        add(address, kRoleReturn, file.machine() == Machine::kX86);
      }
    }
    ++number;
  }
}

}  // namespace symbols
}  // namespace pilotlight
