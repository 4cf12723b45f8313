#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include "base/sanitizers.h"
#include "base/text.h"
#include "symbols/added_files.h"
#include "symbols/sandbox/confine.h"
#include "symbols/testing/binary_fixture.h"

namespace pilotlight::symbols {
namespace {

class Worker : public BinaryFixture {
 protected:
  void SetUp() override {
    Shell(
        "gcc -O2 -g $PROGRAMS/inlined.c -o whole; objcopy --only-keep-debug whole app.debug; "
        "objcopy -S whole app");
    outer_ = SymbolRange("whole", "Outer").start;
  }

  void Write(const std::string& file, std::string_view bytes) const {
    Must(WriteAll(Must(OpenFile(PathOf(file), O_WRONLY | O_CREAT | O_TRUNC)).get(), bytes));
  }

  void Keep(const std::string& file) {
    Must(KeepAddedFile(dir_ / "added", Must(OpenFile(PathOf(file), O_RDONLY)).get(),
                       Must(Load(file))));
  }

  std::uint64_t outer_ = 0;
};

TEST_F(Worker, DescribesTheImageAndLeavesNoProcess) {
  const Image image = Must(Load("app"));
  EXPECT_EQ(image.file_id, Trim(Shell("readelf -n app | grep -oP 'Build ID: \\K.*'")));
  EXPECT_EQ(image.table.FunctionStart({outer_ + 4}), ElfAddress{outer_});
  ASSERT_EQ(image.segments.size(), 1U);
  EXPECT_LT(outer_ - image.segments[0].address.value, image.segments[0].size);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(Worker, RefusesWhatIsNoBinary) {
  Shell("echo text > text; : > empty");
  for (const char* file : {"text", "empty"}) {
    EXPECT_TRUE(FailsWith(Load(file), "not an ELF file"));
    EXPECT_TRUE(FailsWith(Symbolize(file, {1}), "not an ELF file"));
  }
}

TEST_F(Worker, SurvivesDamagedFiles) {
  const std::string whole = Must(ReadFile(dir_ / "whole"));
  std::mt19937 random(1);
  int named = 0;
  for (int round = 0; round < 100; ++round) {
    std::string damaged = whole;
    for (int count = 0; count < 40; ++count)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    if (round % 10 == 0) damaged.resize(random() % damaged.size());
    Write("damaged", damaged);
    if (const Result<Image> image = Load("damaged")) {
      image->table.RuleAt({outer_});
    } else {
      EXPECT_FALSE(image.error().message.contains("SIG")) << round << ": " << image.error().message;
    }
    const auto answers = Symbolize("damaged", {outer_});
    if (answers && !answers->front().lines.empty()) ++named;
  }
  EXPECT_GT(named, 60);
}

TEST_F(Worker, KeepsSymbolsWhenDwarfPassesALimit) {
  const std::string libc = SystemLibrary("libc.so.6");
  const auto malloc_at =
      *ParseNumber<std::uint64_t>(Shell("nm -D " + libc + " | grep ' malloc@@'").substr(0, 16), 16);
  options_.memory_limit = 8 << 20;
  const auto lines = Must(Symbolize(libc, {malloc_at})).front().lines;
  EXPECT_EQ(lines.at(0).function, "malloc");
  if (kSanitized) GTEST_SKIP() << "under a sanitizer, the worker's memory has no limit";
  EXPECT_EQ(lines.at(0).line, 0U);
}

TEST_F(Worker, GivesATableItsMinimumMemoryWhateverTheLimit) {
  const std::string llvm = SystemLibrary("libLLVM.so.19.1");
  options_.memory_limit = 8 << 20;
  if (kSanitized) GTEST_SKIP() << "under a sanitizer, the worker's memory has no limit";
  EXPECT_TRUE(FailsWith(Load(llvm), "of memory"));
  options_.min_table_memory = 48 << 20;
  EXPECT_GT(Must(Load(llvm)).table.row_count(), 100'000U);
}

// The memory limits of the workers that are running and have been confined.
std::vector<std::uint64_t> LimitsOfWorkers() {
  std::vector<std::uint64_t> limits;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const std::string children = ReadFile(task.path() / "children").value_or("");
    for (const std::string_view child : SplitText(children, ' ')) {
      rlimit limit{};
      if (prlimit(*ParseNumber<int>(child), RLIMIT_DATA, nullptr, &limit) == 0 &&
          limit.rlim_cur != RLIM_INFINITY) {
        limits.push_back(limit.rlim_cur);
        EXPECT_EQ(ReadFile(fmt::format("/proc/{}/oom_score_adj", child)).value_or("1000\n"),
                  "1000\n");
      }
    }
  }
  return limits;
}

TEST_F(Worker, ReadsSixHundredThousandFunctionsWithinTheDefaultBudget) {
  Write("part.s", R"(.altmacro
      .macro function number
        .type f\number,@function
        f\number: .cfi_startproc
        .rept 3; push %rbx; .cfi_adjust_cfa_offset 8; .endr
        .rept 3; pop %rbx; .cfi_adjust_cfa_offset -8; .endr
        .fill 19, 1, 0x90; ret; .cfi_endproc; .size f\number, 26
      .endm
      .set count, 0
      .rept 20000; function %count; .set count, count + 1; .endr)");
  if (kHostMachine != Machine::kX86) GTEST_SKIP() << "its assembly is for x86-64";
  Shell("as part.s -o part.o && ld -e 0 -o huge $(yes part.o | head -30)");
  options_.memory_limit = 128 << 20;
  const Image image = Must(Load("huge"));
  const std::uint64_t start = image.segments.at(0).address.value;
  // One of these functions lies across two pieces.
  for (const std::uint64_t offset : {0UL, (8UL << 20) - start, 26 * 599'999UL}) {
    EXPECT_EQ(image.table.FunctionStart({start + offset}), ElfAddress{start + offset / 26 * 26});
    EXPECT_EQ(NameAt("huge", start + offset), fmt::format("f{}", offset / 26 % 20000));
  }
}

TEST_F(Worker, SharesOneMemoryLimitAndWaitsForIt) {
  if (kSanitized) GTEST_SKIP() << "under a sanitizer, the worker's memory has no limit";
  options_.memory_limit = 48 << 20;  // The table needs over half.
  const auto worker = Must(SymbolWorker::Start(options_));
  const UniqueFd llvm = Must(OpenFile(SystemLibrary("libLLVM.so.19.1"), O_RDONLY));
  std::atomic<int> running = 2;
  const auto load = [&] {
    EXPECT_TRUE(worker->LoadImage({.fd = llvm.get()}));
    --running;
  };
  const std::jthread first(load);
  const std::jthread second(load);
  std::uint64_t peak = 0;
  for (; running > 0; std::this_thread::sleep_for(5ms)) {
    const std::vector<std::uint64_t> limits = LimitsOfWorkers();
    // Only a sum that holds twice was there at one moment.
    if (limits != LimitsOfWorkers()) continue;
    peak = std::max(peak, std::reduce(limits.begin(), limits.end()));
  }
  EXPECT_EQ(peak, options_.memory_limit);
}

TEST_F(Worker, NeverCachesWhatItReadShortOfMemory) {
  const std::string libc = SystemLibrary("libc.so.6");
  const Image::Segment code = Must(Load(libc)).segments.at(0);
  std::vector<std::uint64_t> addresses;
  for (std::uint64_t offset = 0; offset < code.size; offset += 500) {
    addresses.push_back(code.address.value + offset);
  }
  const std::vector<NamedAddress> expected = Must(Symbolize(libc, addresses));
  options_.cache_dir = dir_ / "cache";
  for (const int megabytes : {12, 16, 20, 24, 28}) {
    options_.memory_limit = megabytes << 20;
    Must(Symbolize(libc, addresses));
  }
  options_.memory_limit = WorkerOptions().memory_limit;
  EXPECT_TRUE(Must(Symbolize(libc, addresses)) == expected);
}

TEST_F(Worker, StopsAtTheTimeLimit) {
  options_.cpu_limit = 1ms;
  EXPECT_TRUE(FailsWith(Load(SystemLibrary("libLLVM.so.19.1")), "takes over 1ms"));
}

TEST_F(Worker, CachesUntilTheBinaryOrItsDebugFileChanges) {
  options_.cache_dir = dir_ / "cache/symbols";
  Shell("objcopy --add-gnu-debuglink=app.debug app; mv app.debug away");
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(NameAt("app", outer_), "");
    EXPECT_EQ(ran_worker_, is_first);
    EXPECT_EQ(Must(Load("app")).table.FunctionStart({outer_}), ElfAddress{outer_});
    EXPECT_EQ(ran_worker_, is_first);
  }
  Shell("mv away app.debug");
  EXPECT_EQ(NameAt("app", outer_), "Outer");
  // A file that claims the same build id gets no one else's names, and gives them none.
  Shell("objcopy --redefine-sym Outer=Forged whole forged");
  EXPECT_EQ(NameAt("forged", outer_), "Forged");
  EXPECT_EQ(NameAt("app", outer_), "Outer");
  EXPECT_FALSE(ran_worker_);
}

TEST_F(Worker, MendsADamagedCache) {
  options_.cache_dir = dir_ / "cache";
  for (const char* damage : {"true", "sed -i s/Outer/Wrong/ cache/*", "truncate -s 40 cache/*",
                             "truncate -s 0 cache/*"}) {
    Shell(damage);
    EXPECT_EQ(NameAt("whole", outer_), "Outer") << damage;
    EXPECT_TRUE(ran_worker_);
  }
}

TEST_F(Worker, KeepsTheCacheWithinItsSizeAndToItself) {
  options_.cache_dir = dir_ / "cache";
  options_.cache_bytes = 64 << 10;
  Shell("mkdir -m 700 cache; echo mine > cache/notes");
  for (int build = 0; build < 30; ++build) {
    Write("next", Must(ReadFile(dir_ / "whole")) + std::to_string(build));
    Must(Load("next"));
  }
  EXPECT_LE(*ParseNumber<int>(Trim(Shell("ls cache | wc -l"))), 20);
  Shell("rm cache/notes cache/*.piece; chmod 777 cache");
  Must(Load("whole"));
  EXPECT_EQ(Shell("ls cache"), "");
}

TEST_F(Worker, UsesAddedFiles) {
  options_.added_dirs = {dir_ / "added"};
  const std::string id = Must(Load("app")).file_id;
  const auto worker = Must(SymbolWorker::Start(options_));
  const auto find = [&](const std::string& path) {
    return FindBinary(*worker, id, path, options_.added_dirs);
  };
  EXPECT_EQ(Must(find(dir_ / "app")).path, dir_ / "app");
  Keep("app.debug");
  EXPECT_TRUE(FailsWith(find("/bin/sh"), "is not the file that was profiled"));
  Shell("objcopy -g whole symbols_only");
  Keep("symbols_only");
  EXPECT_EQ(Must(find("/gone")).image.file_id, id);
  EXPECT_EQ(Must(Symbolize("app", {outer_})).front().lines.size(), 3U);
}

// Exits with the number of the first thing that is still allowed.
[[noreturn]] void TryWhatIsForbidden(const std::string& file) {
  if (!Confine({.memory_bytes = 1 << 30})) _exit(1);
  if (open(file.c_str(), O_RDONLY) >= 0) _exit(2);
  if (unlink(file.c_str()) == 0) _exit(3);
  if (socket(AF_UNIX, SOCK_STREAM, 0) >= 0) _exit(4);
  if (fork() >= 0) _exit(5);
  _exit(0);
}

TEST_F(Worker, IsConfined) {
  EXPECT_EXIT(TryWhatIsForbidden(dir_ / "app"), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace pilotlight::symbols
