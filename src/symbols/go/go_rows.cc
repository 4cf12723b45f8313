#include "symbols/go/go_rows.h"

#include <array>
#include <utility>

#include "symbols/frames/registers.h"
#include "symbols/go/go_instructions.h"

namespace pilotlight::symbols {
namespace {

using Rows = std::vector<UnwindTable::Row>;

constexpr std::array<std::string_view, 4> kStackSwitchers = {
    "runtime.systemstack", "runtime.morestack", "runtime.mcall", "runtime.asmcgocall"};
constexpr std::string_view kCallback = "runtime.cgocallback";
// It writes the stack pointer too, but leaves a frame of the usual shape wherever that points.
constexpr std::string_view kFrameForger = "runtime.clone";

constexpr std::string_view kArm64SetFramePointer{"\xfd\x23\x00\xd1", 4};  // sub x29, sp, #8

bool IsAmong(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

class RowMaker {
 public:
  RowMaker(const ElfFile& file, const GoFunction& function)
      : function_(function), machine_(*file.machine()), code_(file.BytesIn(function.range)) {}

  Rows Make() const {
    // The runtime's own walk ends at a signal handler; ours goes on through the signal's frame.
    if (function_.is_top_frame && function_.name != "runtime.sigtramp") {
      return {{{function_.range.start}, {.kind = kUnwindRoot}}};
    }
    const bool is_switcher =
        IsAmong(kStackSwitchers, function_.name) || function_.name == kCallback;
    if (function_.writes_stack_pointer && !is_switcher && function_.name != kFrameForger) {
      return FramePointerRows();
    }
    Rows rows;
    for (const GoRun& run : function_.stack_depths) {
      rows.push_back({{run.start}, RuleAt(run.value)});
      if (is_switcher) MarkSwitch(rows.back().rule);
    }
    return rows;
  }

 private:
  // Thread-local variables of C code move the goroutine's slot, which the switchers read too.
  void MarkSwitch(UnwindRule& rule) const {
    rule.kind = function_.name == kCallback ? kUnwindGoCallback : kUnwindGoSwitch;
    const auto slot = FindGoroutineSlot(machine_, code_, function_.range.start);
    if (machine_ != Machine::kX86 || !slot || slot->is_indirect) return;
    const auto offset = static_cast<std::int64_t>(slot->value);
    if (std::in_range<std::int16_t>(offset)) rule.cfa_addend = static_cast<std::int16_t>(offset);
  }

  // No Go caller needs a register restored, so the walk is spared reading any.
  UnwindRule RuleAt(std::int32_t depth) const {
    constexpr std::int32_t kDeepest = 1 << 30;
    if (depth < 0 || depth > kDeepest) return {};
    UnwindRule rule = LeafRule(machine_, depth);
    if (machine_ == Machine::kX86) {
      rule.flags = kUnwindBxLost;
      if (depth > 0 && function_.name == "crosscall2") {  // Its caller is C.
        rule.fp_offset = -16;
      } else if (depth > 0) {
        rule.flags |= kUnwindFpLost;
      }
      return rule;
    }
    if (depth == 0) return rule;
    // The signal handler that forges this call pushes the interrupted link register first.
    const bool is_injected = function_.name == "runtime.asyncPreempt";
    if (is_injected) depth += 16;
    if (!is_injected && !SavesLinkAtBottom()) return {};
    rule = {.cfa_offset = depth,
            .kind = kUnwindOffset,
            .flags = kUnwindFpLost,
            .cfa_register = kArm64Sp};
    const std::int64_t return_offset = -depth - ReachFarSlots(-depth, rule);
    rule.return_offset = static_cast<std::int16_t>(return_offset);
    return std::in_range<std::int16_t>(return_offset) ? rule : UnwindRule{};
  }

  // arm64 assembly that builds its own frame keeps the link register wherever it likes.
  bool SavesLinkAtBottom() const {
    return !function_.is_assembly || EndOfFirst(kArm64SetFramePointer, 0).has_value();
  }

  // The address after the first instruction of the prologue that begins with `opcode`.
  std::optional<std::uint64_t> EndOfFirst(std::string_view opcode, std::size_t operand_size) const {
    constexpr std::size_t kLongestPrologue = 64;
    const std::size_t at = code_.substr(0, kLongestPrologue).find(opcode);
    if (at == std::string_view::npos) return std::nullopt;
    return function_.range.start + at + opcode.size() + operand_size;
  }

  std::optional<std::uint64_t> EndOfFrameSetup() const {
    if (machine_ == Machine::kArm64) return EndOfFirst(kArm64SetFramePointer, 0);
    const auto pushed = EndOfFirst("\x55\x48\x89\xe5", 0);       // push %rbp; mov %rsp, %rbp
    return pushed ? pushed : EndOfFirst("\x48\x8d\x6c\x24", 1);  // Until Go 1.20: lea n(%rsp), %rbp
  }

  // For functions that call C or the vdso, on another stack or a realigned one.
  Rows FramePointerRows() const {
    const std::optional<std::uint64_t> framed_from = EndOfFrameSetup();
    if (!framed_from) return {{{function_.range.start}, {}}};
    Rows rows;
    for (const GoRun& run : function_.stack_depths) {
      UnwindRule rule = RuleAt(run.value);
      rows.push_back({{run.start}, rule});
      if (run.value <= 0 || run.end <= *framed_from || rule.kind == kUnwindNone) continue;
      rule.cfa_register = FramePointer(machine_);
      rule.cfa_offset = machine_ == Machine::kX86 ? 16 : run.value + 8;
      rows.push_back({{std::max(run.start, *framed_from)}, rule});
    }
    return rows;
  }

  const GoFunction& function_;
  Machine machine_;
  std::string_view code_;
};

}  // namespace

void AddGoRows(const ElfFile& file, const GoTable& table, TableDraft& draft) {
  for (std::size_t index = 0; index < table.size(); ++index) {
    const GoFunction function = table.FunctionAt(index);
    // The signal trampoline is found later by its code, with the byte before it.
    if (function.range.empty() || function.name.starts_with("runtime.sigreturn")) continue;
    draft.Add(function.range, RowMaker(file, function).Make());
  }
}

}  // namespace pilotlight::symbols
