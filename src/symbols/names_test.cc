#include <fcntl.h>

#include "base/text.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/elf/demangle.h"
#include "symbols/index/name_index.h"
#include "symbols/kernel_symbols.h"
#include "symbols/testing/binary_fixture.h"

namespace pilotlight::symbols {
namespace {

constexpr std::string_view kInlinedChain = "Outer:13 > Middle:8 > Inner:5";

class Naming : public BinaryFixture {
 protected:
  testing::AssertionResult HasChain(const std::string& file, AddressRange range,
                                    std::string_view chain) {
    const std::vector<std::string> chains = ChainsIn(file, range);
    if (std::ranges::find(chains, chain) != chains.end()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it has only: " << JoinText(chains, ", ");
  }

  // Builds `whole`, and from it `app.debug` and the stripped `app`.
  AddressRange BuildSplit(const std::string& flags = "") {
    Shell("gcc -O2 -g $PROGRAMS/inlined.c -o whole " + flags +
          "; objcopy --only-keep-debug whole app.debug; objcopy -S whole app");
    return SymbolRange("whole", "Outer");
  }
};

TEST_F(Naming, GivesInlinedCallsWithFileLineAndStartLine) {
  const AddressRange outer = BuildSplit();
  const std::vector<LineText> lines = Must(Symbolize("whole", {outer.start})).front().lines;
  const std::string file = std::string(Trim(Shell("echo $PROGRAMS/inlined.c")));
  EXPECT_EQ(lines, (std::vector<LineText>{
                       {"Outer", file, 13, 12}, {"Middle", file, 8, 7}, {"Inner", file, 5, 5}}));
  EXPECT_TRUE(HasChain("whole", outer, "Outer:13 > Middle:9"));
  EXPECT_TRUE(HasChain("whole", outer, "Outer:14"));
}

TEST_F(Naming, ReadsEveryFormOfDwarf) {
  for (const std::string build :
       {"gcc -gdwarf-4 $C", "gcc -gdwarf-5 -gdwarf64 $C", "gcc -g -flto $C",
        "gcc -g -no-pie -gz=zlib $C", "gcc -g -gz=zlib-gnu $C",
        "gcc -g $C; objcopy --compress-debug-sections=zstd app", "gcc -gdwarf-4 -gsplit-dwarf $C",
        "gcc -g -gsplit-dwarf $C", "gcc -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. $C",
        "clang-19 -gdwarf-4 $C", "clang-19 -g -ffunction-sections $C",
        "clang-19 -g -gsplit-dwarf -ffunction-sections $C", "clang-19 -g -gsplit-dwarf -gz=zstd $C",
        "gcc -g $C; cp app twin; dwz -m shared app twin",
        "gcc -g $C; cp app twin; dwz -m shared -M $PWD/shared app twin"}) {
    Shell("rm -f *; C=\"-O2 $PROGRAMS/inlined.c -o app\"; " + build);
    EXPECT_TRUE(HasChain("app", SymbolRange("app", "Outer"), kInlinedChain)) << build;
  }
}

TEST_F(Naming, QualifiesCppFunctions) {
  for (const auto& [compiler, lambda] : {std::pair("g++", "{lambda}"), {"clang++-19", "$_0"}}) {
    Shell(fmt::format("{} -O2 -g $PROGRAMS/scopes.cpp -o app", compiler));
    EXPECT_TRUE(
        HasChain("app", SymbolRange("app", "_ZN4shop4SellEi"),
                 fmt::format("shop::Sell:19 > shop::Sell{}::{}::operator():18 > shop::Pay<int>:14 "
                             "> shop::(anonymous namespace)::Till::Ring:8",
                             *lambda == '$' ? "(int)" : "", lambda)));
  }
}

TEST_F(Naming, NeverUsesANeighboursName) {
  const AddressRange outer = BuildSplit("-rdynamic -fno-reorder-functions -fno-toplevel-reorder");
  EXPECT_EQ(NameAt("app", SymbolRange("whole", "main").start), "main");
  EXPECT_EQ(ChainsIn("app", outer), std::vector<std::string>{""});
  Shell("llvm-objcopy-19 --strip-sections app bare");
  EXPECT_EQ(NameAt("bare", SymbolRange("whole", "main").start), "main");
  EXPECT_EQ(ChainsIn("bare", outer), std::vector<std::string>{""});
}

TEST_F(Naming, FindsDebugFilesByLink) {
  for (const char* flags : {"", "-Wl,--build-id=none"}) {
    const AddressRange outer = BuildSplit(flags);
    EXPECT_EQ(Must(Load("app")).file_id, Must(Load("whole")).file_id);
    Shell("objcopy --add-gnu-debuglink=app.debug app");
    EXPECT_TRUE(HasChain("app", outer, kInlinedChain));
    Shell("mkdir -p .debug; mv app.debug .debug");
    EXPECT_TRUE(HasChain("app", outer, kInlinedChain));
    Shell(fmt::format("gcc -O1 -g $PROGRAMS/inlined.c -o .debug/app.debug {}", flags));
    EXPECT_EQ(NameAt("app", outer.start), "") << "another build's file was used";
  }
}

TEST_F(Naming, FindsDebugFilesByBuildIdWithinTheProcesssRoot) {
  const AddressRange outer = BuildSplit("-Wl,--build-id=0xabcdef0123456789");
  const UniqueFd root = Must(OpenFile(dir_.path(), O_PATH));
  root_fd_ = root.get();
  const std::string link = "usr/lib/debug/.build-id/ab/cdef0123456789.debug";
  Shell("mkdir -p usr/lib/debug/.build-id/ab; ln -s $PWD/app.debug " + link);
  EXPECT_EQ(NameAt("app", outer.start), "") << "a link led out of the root";
  Shell("ln -sf /app.debug " + link);
  EXPECT_TRUE(HasChain("app", outer, kInlinedChain));
}

TEST_F(Naming, NamesVariables) {
  Shell("echo 'namespace a { int lock, table[100]; } int main() {}' | g++ -xc++ - -o app");
  EXPECT_EQ(NameAt("app", SymbolRange("app", "_ZN1a4lockE").start + 1), "a::lock");
  EXPECT_EQ(NameAt("app", SymbolRange("app", "_ZN1a5tableE").start + 64), "a::table+0x40");
}

TEST_F(Naming, ReadsMiniDebugInfo) {
  const AddressRange outer = BuildSplit();
  Shell(
      "objcopy -S -K Outer app.debug mini; xz mini; objcopy --add-section .gnu_debugdata=mini.xz "
      "app");
  EXPECT_EQ(ChainsIn("app", outer), std::vector<std::string>{"Outer:0"});
}

TEST_F(Naming, PrefersThePublicAlias) {
  const std::string libc = SystemLibrary("libc.so.6");
  for (const std::string name :
       {"malloc", "free", "qsort_r", "write", "fopen", "pthread_mutex_lock"}) {
    const std::string address =
        Shell(fmt::format("nm -D {} | grep ' {}@@' | cut -c1-16", libc, name));
    const auto lines =
        Must(Symbolize(libc, {*ParseNumber<std::uint64_t>(Trim(address), 16)})).front().lines;
    EXPECT_EQ(lines.at(0).function, name);
    EXPECT_NE(lines.at(0).line, 0U) << "libc6-dbg was not used for " << name;
  }
}

TEST_F(Naming, ReadsStrippedGo) {
  for (const char* flags : {"", "-buildmode=pie"}) {
    Shell(fmt::format("go build {} -o whole $PROGRAMS/inlined.go 2>/dev/null; objcopy -S whole app",
                      flags));
    EXPECT_TRUE(HasChain("app", SymbolRange("whole", "main.outer"),
                         "main.outer:13 > main.middle:10 > main.inner:8"))
        << flags;
  }
}

TEST_F(Naming, ReadsGosRevision) {
  const std::string commit = Shell(
      "cp $PROGRAMS/inlined.go .; go mod init example 2>/dev/null; git init -q; git add .;"
      "git -c user.name=test -c user.email=test@example.com commit -qm test; go build "
      "-buildvcs=true -ldflags=-s -o app; git rev-parse HEAD");
  EXPECT_EQ(Must(Load("app")).revision, Trim(commit));
}

TEST(FunctionName, IsWhatTheAuthorWrote) {
  for (const auto& [symbol, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"memcpy@@GLIBC_2.14", "memcpy"},
           {"__GI___libc_read", "__libc_read"},
           {"parse.isra.0.cold", "parse"},
           {"main.part", "main.part"},
           {"main.run.func1.2", "main.run.func1.2"},
           {"_ZNK3foo3Bar4sizeEv.constprop.3", "foo::Bar::size"},
           {"_Z3maxIiET_S0_S0_", "max<int>"},
           {"_ZN3fooclEi", "foo::operator()"},
           {"_ZThn16_N1A1fEi", "non-virtual thunk to A::f"},
           {"_ZTv0_n24_N1AD1Ev", "virtual thunk to A::~A"},
           {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
            "core::ptr::drop_in_place<u8>"},
           {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
           {"_Znot mangled", "_Znot mangled"}}) {
    EXPECT_EQ(FunctionName(symbol), name);
  }
}

TEST(SourcePath, IsTheSameFromEveryUnit) {
  EXPECT_EQ(SourcePath("/build/out", "../src/./a.h"), "/build/src/a.h");
  EXPECT_EQ(SourcePath("/build", "/usr/include/a.h"), "/usr/include/a.h");
  EXPECT_EQ(SourcePath("./malloc", "./malloc/arena.c"), "malloc/arena.c");
  EXPECT_EQ(SourcePath(".", "../../a.h"), "../../a.h");
}

TEST(Flatten, LetsInnerAndLaterItemsHideOthers) {
  struct Item {
    std::uint64_t start, end;
    char name;
  };
  std::string picture(12, '.');
  for (const Item& item : Flatten<Item>(
           {{2, 4, 'b'}, {0, 8, 'a'}, {2, 4, 'c'}, {6, 9, 'd'}, {10, 11, 'e'}, {5, 5, 'f'}})) {
    picture.replace(item.start, item.end - item.start, item.end - item.start, item.name);
  }
  EXPECT_EQ(picture, "aaccaaddd.e.");
}

TEST(NameIndex, WrapsALineThatADamagedStepOverflows) {
  ByteWriter bodies;
  bodies.Append({"\0\1\0\0\2", 5});  // Offset zero is no body. Then one scope, and two rows.
  bodies.Append({"\0\x31", 2});      // Line 49 at address 0.
  bodies.Append({"\2\xff\xff\xff\xff\xff\xff\xff\xff\xff\0", 11});  // INT64_MAX more at 1.
  ByteWriter artifact;
  artifact.Fixed(NameIndex::Header{1, static_cast<std::uint32_t>(bodies.bytes().size())});
  artifact.Fixed(NameIndex::Entry{.start = 0, .end = 2, .body = 1});
  artifact.Append(bodies.bytes());

  NameIndex index(artifact.bytes());
  EXPECT_EQ(index.Find(0).at(0).line, 49U);
  EXPECT_EQ(index.Find(1).at(0).line, 48U);
}

TEST_F(Naming, KernelFunctionsEndWhereTheirCodeDoes) {
  Shell(
      R"(printf '%s\n' '0000000000000000 A fixed_percpu_data' 'ffffffff81000000 T _stext' 'ffffffff81000000 t startup_64' \
      'ffffffff81000100 T __pfx_schedule' 'ffffffff81000110 T schedule' 'ffffffff81003000 t helper.isra.0' \
      'ffffffff81003100 T _etext' 'ffffffff82000000 D jiffies' > kallsyms
    printf '%s\t%s\n' 'ffffffffc0002000 t last' '[xfs]' 'ffffffffc0000000 t xfs_iget' '[xfs]' \
      'ffffffffc0100040 t bpf_prog_1' '[bpf]' 'ffffffffc0900000 t bpf_prog_2' '[bpf]' >> kallsyms
    echo 'xfs 16384 1 - Live 0xffffffffc0000000' > modules)");
  const KernelSymbols kernel = Must(KernelSymbols::Load(dir_ / "kallsyms", dir_ / "modules"));
  for (const auto& [address, name] : std::initializer_list<std::pair<std::uint64_t, const char*>>{
           {0xffffffff80ffffff, ""},
           {0xffffffff81000000, "startup_64 "},
           {0xffffffff81002fff, "schedule "},
           {0xffffffff810030ff, "helper "},
           {0xffffffff81003100, ""},
           {0xffffffffc0001fff, "xfs_iget xfs"},
           {0xffffffffc0002010, "last xfs"},
           {0xffffffffc0004000, ""},
           {0xffffffffc0100050, "bpf_prog_1 bpf"},
           {0xffffffffc0500000, ""}}) {
    const auto symbol = kernel.Find(address);
    EXPECT_EQ(symbol ? fmt::format("{} {}", symbol->name, symbol->module) : "", name)
        << std::hex << address;
  }
  Shell("echo '0000000000000000 T schedule' > kallsyms");
  EXPECT_TRUE(FailsWith(KernelSymbols::Load(dir_ / "kallsyms", dir_ / "modules"), "kptr_restrict"));
}

}  // namespace
}  // namespace pilotlight::symbols
