#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <optional>

#include "base/text.h"
#include "symbols/elf/elf_file.h"
#include "symbols/frames/registers.h"
#include "symbols/testing/binary_fixture.h"

namespace pilotlight::symbols {
namespace {

// Rules are compared by what they compute, on a machine whose registers and memory all differ.
std::uint64_t Register(std::uint64_t number) { return (number + 1) << 32; }
std::uint64_t Memory(std::uint64_t address) { return address * 0x9e3779b97f4a7c15 >> 8; }

constexpr int kArm64ScratchLink = 15;  // Where rawmemchr keeps its return address.

struct Caller {
  std::optional<std::uint64_t> sp, pc, fp;
  bool is_root = false;
};

Caller Follow(const UnwindRule& rule, Machine machine) {
  if (rule.kind < kUnwindOffset || rule.kind > kUnwindLoadIndexed)
    return {.is_root = rule.kind == kUnwindRoot};
  std::uint64_t cfa = Register(rule.cfa_register) + rule.cfa_offset;
  if (rule.kind == kUnwindLoadIndexed) cfa += 8 * Register(rule.other_register);
  if (rule.kind != kUnwindOffset) cfa = Memory(cfa) + rule.cfa_addend;
  Caller caller{.sp = cfa, .fp = Register(FramePointer(machine))};
  const std::uint64_t slots =
      cfa + ((rule.flags & kUnwindFarSlots) != 0 ? 256 * rule.cfa_addend : 0);
  caller.pc = (rule.flags & kUnwindReturnInRegister) != 0 ? Register(rule.other_register)
                                                          : Memory(slots + rule.return_offset);
  if ((rule.flags & kUnwindFpFromFp) != 0) {
    caller.fp = Memory(*caller.fp + rule.fp_offset);
  } else if (rule.fp_offset != 0) {
    caller.fp = Memory(slots + rule.fp_offset);
  }
  if ((rule.flags & kUnwindFpLost) != 0) caller.fp.reset();
  return caller;
}

// libdw's reading of the same tables.
class Oracle {
 public:
  explicit Oracle(const std::string& path)
      : file_(Must(ElfFile::Open(Must(OpenFile(path, O_RDONLY))))),
        dwarf_(file_->FindSection(".debug_frame") != nullptr
                   ? dwarf_begin_elf(file_->handle(), DWARF_C_READ, nullptr)
                   : nullptr),
        cfi_(dwarf_ != nullptr ? dwarf_getcfi(dwarf_) : dwarf_getcfi_elf(file_->handle())) {}
  Oracle(const Oracle&) = delete;
  Oracle& operator=(const Oracle&) = delete;
  ~Oracle() { dwarf_ != nullptr ? dwarf_end(dwarf_) : dwarf_cfi_end(cfi_); }

  AddressRange text() const { return file_->FindSection(".text")->range; }
  Machine machine() const { return *file_->machine(); }

  // Whether the address is in a function whose tables say "a leaf" though it starts with a push or
  // by switching stacks. There we differ on purpose.
  bool IsMisleading(std::uint64_t address) const {
    Dwarf_Frame* frame = nullptr;
    AddressRange row;
    if (dwarf_cfi_addrframe(cfi_, address, &frame) != 0) return false;
    dwarf_frame_info(frame, &row.start, &row.end, nullptr);
    free(frame);
    const std::string_view code = file_->BytesIn(row);
    if (machine() == Machine::kArm64) {  // mov x0, x19; cbnz x0, setcontext; b exit
      return code.size() <= 16 && code.contains("\xe0\x03\x13\xaa");
    }
    return code.starts_with("\x48\x89\xdc") ||
           (code.size() > 64 && code.starts_with("SU"));  // push %rbx; push %rbp
  }

  // Nothing where there is no table, and for frames that resume another context.
  std::optional<Caller> At(std::uint64_t address) {
    Dwarf_Frame* found = nullptr;
    if (dwarf_cfi_addrframe(cfi_, address, &found) != 0) return std::nullopt;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, free);
    bool is_signal = false;
    const int return_column = dwarf_frame_info(found, nullptr, nullptr, &is_signal);
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (is_signal || dwarf_frame_cfa(found, &operations, &count) != 0) return std::nullopt;
    Caller caller{.sp = Evaluate({operations, count}, 0)};
    if (!caller.sp) return std::nullopt;
    const auto sp = Restored(found, StackPointer(machine()), *caller.sp);
    if (sp && sp != caller.sp && sp != Register(StackPointer(machine()))) return std::nullopt;
    caller.pc = Restored(found, return_column, *caller.sp);
    caller.fp = Restored(found, FramePointer(machine()), *caller.sp);
    return caller.pc ? caller : Caller{.is_root = true};
  }

 private:
  static std::optional<std::uint64_t> Restored(Dwarf_Frame* frame, int number, std::uint64_t cfa) {
    std::array<Dwarf_Op, 3> storage{};
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    dwarf_frame_register(frame, number, storage.data(), &operations, &count);
    // libdw takes a return column that no rule mentions for undefined, unless it is x30.
    const bool is_unchanged = operations == nullptr || number == kArm64ScratchLink;
    if (count == 0) return is_unchanged ? std::optional(Register(number)) : std::nullopt;
    if (operations[0].atom == DW_OP_regx) return Register(operations[0].number);
    if (operations[count - 1].atom == DW_OP_stack_value)
      return Evaluate({operations, count - 1}, cfa);
    const auto slot = Evaluate({operations, count}, cfa);
    return slot ? std::optional(Memory(*slot)) : std::nullopt;
  }

  static std::optional<std::uint64_t> Evaluate(std::span<const Dwarf_Op> operations,
                                               std::uint64_t cfa) {
    std::vector<std::uint64_t> stack;
    for (const auto& [atom, number, second_number, offset] : operations) {
      if (atom == DW_OP_call_frame_cfa) {
        stack.push_back(cfa);
      } else if (atom == DW_OP_bregx) {
        stack.push_back(Register(number) + second_number);
      } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        stack.push_back(Register(atom - DW_OP_breg0) + number);
      } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        stack.push_back(atom - DW_OP_lit0);
      } else if (atom == DW_OP_plus_uconst || atom == DW_OP_deref) {
        stack.back() = atom == DW_OP_deref ? Memory(stack.back()) : stack.back() + number;
      } else if (atom == DW_OP_plus || atom == DW_OP_mul) {
        const std::uint64_t top = stack.back();
        stack.pop_back();
        stack.back() = atom == DW_OP_plus ? stack.back() + top : stack.back() * top;
      } else {
        return std::nullopt;
      }
    }
    return stack.empty() ? std::nullopt : std::optional(stack.back());
  }

  std::unique_ptr<ElfFile> file_;
  Dwarf* dwarf_;
  Dwarf_CFI* cfi_;
};

struct Agreement {
  int same = 0;
  int missing = 0;
  int wrong = 0;
  std::string examples;

  void Compare(std::uint64_t address, const UnwindRule& rule, Oracle& oracle) {
    const std::optional<Caller> expected = oracle.At(address);
    if (!expected) return;
    const Caller ours = Follow(rule, oracle.machine());
    // We know when the frame pointer has been popped, and the tables do not say.
    const bool fp_agrees = !ours.fp || ours.fp == expected->fp || rule.fp_offset == 0;
    const bool agrees = ours.is_root == expected->is_root && ours.sp == expected->sp &&
                        ours.pc == expected->pc && fp_agrees;
    ++(agrees ? same : rule.kind == kUnwindNone ? missing : wrong);
    if (!agrees && examples.size() < 200) examples += fmt::format(" {:#x}", address);
  }
};

class UnwindRows : public BinaryFixture {
 protected:
  // At the first and last byte of rows all over the code.
  Agreement CompareRows(const std::string& file, const std::string& reference) {
    constexpr std::size_t kMaxRows = 30'000;
    const Image image = Must(Load(file));
    Oracle oracle(PathOf(reference));
    Agreement agreement;
    const std::size_t rows = image.table.row_count();
    for (std::size_t index = 0; index + 1 < rows; ++index) {
      const auto [start, rule] = image.table.row(index);
      const bool is_chosen = index % (rows / kMaxRows + 1) == 0 || rule.kind != kUnwindOffset;
      if (!is_chosen || !oracle.text().Contains(start.value) || oracle.IsMisleading(start.value))
        continue;
      agreement.Compare(start.value, rule, oracle);
      agreement.Compare(image.table.row(index + 1).start.value - 1, rule, oracle);
    }
    return agreement;
  }

  // "r7+16", "*(r6-8)+0 fp@fp+0", "root"
  static std::string Describe(const UnwindRule& rule) {
    if (rule.kind == kUnwindNone || rule.kind == kUnwindRoot)
      return rule.kind == kUnwindNone ? "none" : "root";
    if (rule.kind >= kUnwindSignal) return rule.kind == kUnwindSignal ? "signal" : "switch";
    std::string text = fmt::format("r{}{:+}", rule.cfa_register, rule.cfa_offset);
    if (rule.kind == kUnwindLoadIndexed) text += fmt::format("+8*r{}", rule.other_register);
    if (rule.kind != kUnwindOffset) text = fmt::format("*({}){:+}", text, rule.cfa_addend);
    if ((rule.flags & kUnwindReturnInRegister) != 0)
      text += fmt::format(" pc=r{}", rule.other_register);
    const auto slot = [&](std::string_view name, int offset, int from_fp) {
      const bool is_from_fp = (rule.flags & from_fp) != 0;
      if (offset != 0 || is_from_fp)
        text += fmt::format(" {}@{}{:+}", name, is_from_fp ? "fp" : "cfa", offset);
    };
    slot("fp", rule.fp_offset, kUnwindFpFromFp);
    slot("bx", rule.bx_offset, kUnwindBxFromFp);
    return text;
  }

  std::string RuleAt(const Image& image, const std::string& file, const std::string& symbol,
                     int offset = 0) {
    return Describe(image.table.RuleAt({SymbolRange(file, symbol).start + offset}));
  }
};

class X86Rows : public UnwindRows {
  void SetUp() override {
    if (kHostMachine != Machine::kX86) GTEST_SKIP() << "needs x86-64's tools and libraries";
  }
};

TEST_F(UnwindRows, AgreeWithLibdwOnRealLibraries) {
  for (const std::string& path :
       {SystemLibrary("libc.so.6"), SystemLibrary("libcrypto.so.3"),
        SystemLibrary("libstdc++.so.6"), std::string("/usr/aarch64-linux-gnu/lib/libc.so.6")}) {
    const Agreement agreement = CompareRows(path, path);
    EXPECT_GT(agreement.same, 15'000) << path;
    EXPECT_EQ(agreement.wrong + agreement.missing, 0) << path << agreement.examples;
  }
}

TEST_F(UnwindRows, EndCoroutinesOnArm64) {
  Shell(
      "clang-19 --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib "
      "$PROGRAMS/coroutines_arm64.s -o lib");
  const Image image = Must(Load("lib"));
  for (const char* label : {"after_nop", "after_landing_pad", "fcontext_finish"}) {
    EXPECT_EQ(RuleAt(image, "lib", label, -1), "root") << label;
    EXPECT_EQ(RuleAt(image, "lib", label), "root") << label;
  }
  EXPECT_EQ(RuleAt(image, "lib", "resume"), "r31+0 pc=r30");
}

TEST_F(UnwindRows, ByAnalysisOfArm64AgreeWithTheTablesThatWereRemoved) {
  Agreement agreement;
  for (const std::string name : {"libm.so.6", "ld-linux-aarch64.so.1"}) {
    const std::string path = "/usr/aarch64-linux-gnu/lib/" + name;
    Shell("llvm-objcopy-19 -R .eh_frame -R .eh_frame_hdr " + path + " bare");
    const Image image = Must(Load("bare"));
    Oracle oracle(path);
    for (std::uint64_t address = oracle.text().start; address < oracle.text().end; address += 4) {
      const UnwindRule rule = image.table.RuleAt({address});
      const std::optional<Caller> expected = oracle.At(address);
      // Frames that vary in size are left to their frame pointers.
      if (!expected || expected->sp < Register(kArm64Sp)) continue;
      // Between the load of x30 and the end of the frame, either copy is right.
      const bool is_ending = rule.cfa_offset > 0 && (rule.flags & kUnwindReturnInRegister) != 0 &&
                             Follow(rule, Machine::kArm64).sp == expected->sp;
      if (!is_ending) agreement.Compare(address, rule, oracle);
    }
  }
  EXPECT_GT(agreement.same, 100 * agreement.missing);
  EXPECT_LE(agreement.wrong, agreement.same / 1000) << agreement.examples;
}

TEST_F(UnwindRows, ComeFromDebugFrameAlsoInASeparateFile) {
  Shell(
      "gcc -O0 -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables $PROGRAMS/inlined.c -o "
      "whole;"
      "objcopy --only-keep-debug whole app.debug; objcopy -S --add-gnu-debuglink=app.debug whole "
      "app");
  for (const char* file : {"whole", "app"}) {
    const Agreement agreement = CompareRows(file, "whole");
    EXPECT_GE(agreement.same, 12) << file;
    EXPECT_EQ(agreement.wrong + agreement.missing, 0) << file << agreement.examples;
  }
}

TEST_F(UnwindRows, NeedNoSectionHeaders) {
  Shell("gcc -O2 $PROGRAMS/inlined.c -o whole; llvm-objcopy-19 --strip-sections whole bare");
  const Agreement agreement = CompareRows("bare", "whole");
  EXPECT_GE(agreement.same, 4);  // _start, main and Outer.
  EXPECT_EQ(agreement.wrong + agreement.missing, 0) << agreement.examples;
}

TEST_F(UnwindRows, OfStrippedGoAgreeWithItsDebugFrame) {
  Shell("go build -o whole $PROGRAMS/inlined.go; objcopy -S whole app");
  const Image image = Must(Load("app"));
  EXPECT_TRUE(image.is_go);
  EXPECT_EQ(RuleAt(image, "whole", "runtime.goexit.abi0"), "root");
  EXPECT_EQ(RuleAt(image, "whole", "runtime.systemstack.abi0", 24), "switch");
  // What differs is the runtime's assembly, which the tables describe wrongly.
  const Agreement agreement = CompareRows("app", "whole");
  EXPECT_GT(agreement.same, 5000);
  EXPECT_LT(agreement.wrong + agreement.missing, agreement.same / 50) << agreement.examples;
}

TEST_F(X86Rows, ExpressWhatAssemblyDescribesOrNothing) {
  Shell("gcc -shared -nostdlib $PROGRAMS/frames_x86.s -o lib");
  const Image image = Must(Load("lib"));
  for (const auto& [label, rule] : std::initializer_list<std::pair<const char*, const char*>>{
           {"loaded", "*(r7+40)+8"},
           {"indexed", "*(r7+8+8*r9)+8"},
           {"realigned", "*(r6-8)+0 fp@fp+0 bx@fp-16"},
           {"masked", "none"},
           {"pushed", "r7+16 bx@cfa-16"},
           {"popped", "r7+8"},
           {"in_red_zone", "r7+8 bx@cfa-16"},
           {"after_hidden_push", "r7+16 bx@cfa-16"},
           {"starting_context", "root"},
           {"returns_by_register", "r7+0 pc=r1"},
           {"in_child", "root"},
           {"in_parent", "r7+8"},
           {"in_next_function", "r7+16 bx@cfa-16"},
           {"after_alloca", "r6+16 fp@cfa-16"},
           {"contradicting", "none"},
           {"restoring", "signal"}}) {
    EXPECT_EQ(RuleAt(image, "lib", label), rule) << label;
  }
  EXPECT_EQ(RuleAt(image, "lib", "restoring", -1), "signal");
  EXPECT_EQ(RuleAt(image, "lib", "starting_context", -1), "root");
}

TEST_F(X86Rows, ByAnalysisAgreeWithTheTablesThatWereRemoved) {
  for (const std::string& path :
       {SystemLibrary("libz.so.1"), SystemLibrary("libgmp.so.10"), SystemLibrary("libre2.so")}) {
    Shell("objcopy -R .eh_frame -R .eh_frame_hdr " + path + " bare 2>/dev/null");
    const Image image = Must(Load("bare"));
    Oracle oracle(path);
    Agreement agreement;
    for (const std::uint64_t address : InstructionAddresses(path, ".text")) {
      const UnwindRule rule = image.table.RuleAt({address});
      if (rule.cfa_register != kX86Fp)
        agreement.Compare(address, rule, oracle);  // Either base is right.
    }
    // What is missing is mostly exception handlers, which no instruction leads to.
    EXPECT_GT(agreement.same, 5 * agreement.missing) << path;
    EXPECT_LE(agreement.wrong, agreement.same / 2000) << path << agreement.examples;
  }
}

TEST_F(X86Rows, CoverEveryInstructionWhateverTheLinker) {
  Shell("echo 'int puts(const char*); int main() { return puts(\"x\") + 77; }' > main.c");
  for (const std::string linker : {"-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,ibtplt", "-fuse-ld=mold",
                                   "-B/usr/lib/llvm-19/bin -fuse-ld=lld"}) {
    Shell("gcc -O2 -s main.c -o app " + linker);
    const Image image = Must(Load("app"));
    for (const char* section : {".init", ".plt", ".text", ".fini"}) {
      for (const std::uint64_t address : InstructionAddresses("app", section)) {
        EXPECT_NE(Describe(image.table.RuleAt({address})), "none")
            << linker << section << " " << std::hex << address;
      }
    }
    const std::string call =
        Shell("objdump -d -j .text app | grep -B2 'add .*0x4d,' | grep -oP 'call +\\K\\w+'");
    const std::uint64_t stub = *ParseNumber<std::uint64_t>(Trim(call), 16);
    EXPECT_EQ(Describe(image.table.RuleAt({stub})), "r7+8") << linker;
    EXPECT_EQ(NameAt("app", stub), "puts@plt") << linker;
  }
}

TEST_F(X86Rows, CoverAStrippedMainThatNeverReturns) {
  Shell("echo 'int puts(const char*); void exit(int); int main() { exit(puts(\"x\")); }' > main.c");
  for (const std::string linking : {"-pie", "-static"}) {
    Shell("gcc -Os -fno-asynchronous-unwind-tables main.c -o whole " + linking);
    Shell("strip whole -o app");
    const std::uint64_t last_byte = SymbolRange("whole", "main").end - 1;
    EXPECT_EQ(Describe(Must(Load("app")).table.RuleAt({last_byte})), "r7+16") << linking;
  }
}

TEST_F(X86Rows, CoverMusl) {
  Shell("musl-gcc -O2 -static $PROGRAMS/inlined.c -o whole; strip whole -o app");
  EXPECT_EQ(RuleAt(Must(Load("app")), "whole", "_start", 3), "root");
  const std::string libc = "/lib/ld-musl-x86_64.so.1";
  const Image image = Must(Load(libc));
  const std::vector<std::uint64_t> addresses = InstructionAddresses(libc, ".text");
  const auto lacks_rule = [&](std::uint64_t address) {
    return image.table.RuleAt({address}).kind == kUnwindNone;
  };
  EXPECT_LT(std::ranges::count_if(addresses, lacks_rule), addresses.size() / 200);
}

}  // namespace
}  // namespace pilotlight::symbols
