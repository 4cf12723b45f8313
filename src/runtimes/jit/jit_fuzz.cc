#include <sys/mman.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/testing/fuzz.h"
#include "base/text.h"
#include "runtimes/jit/code_log.h"
#include "runtimes/jit/jit_dump.h"
#include "runtimes/jit/perf_map.h"

namespace pilotlight::fuzz {
namespace {

// The file grows in two steps, as it does under a running compiler.
template <CodeLog::MakeFormat MakeFormat>
void FollowLog(std::string_view bytes) {
  CodeLog log(UniqueFd(memfd_create("log", MFD_CLOEXEC)), MakeFormat);
  for (const auto part : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
    Require(WriteAll(log.descriptor(), part).has_value());
    const Instant now = Monotonic::now();
    Require(log.CatchUp(now, now));
    for (std::uint64_t address = 0; address < 64; address += 3) {
      const auto frame = log.FrameAt({address}, now);
      if (!frame) continue;
      const LineText& line = frame->lines.front();
      Require(!line.function.empty() && IsValidUtf8(line.function) && IsValidUtf8(line.file));
    }
  }
}

// Lines for the code at 16, that code, and its move to 32.
std::string DumpSeed() {
  ByteWriter out;
  out.Fixed(std::array<std::uint32_t, 10>{0x4a695444, 1, 40});
  out.Fixed(std::array<std::uint64_t, 7>{2 | 56UL << 32, 1, 16, 1, 16, 7, 'f'});
  out.Fixed(std::array<std::uint64_t, 9>{0 | 72UL << 32, 2, 0, 16, 16, 8, 0, 'n', 0});
  out.Fixed(std::array<std::uint64_t, 8>{1 | 64UL << 32, 3, 0, 32, 16, 32, 8, 0});
  return out.Take();
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"perf_map", FollowLog<MakePerfMapFormat>, {"0 20 outer\n0x10 0x8 inner name\n"}},
      {"jitdump", FollowLog<MakeJitDumpFormat>, {DumpSeed()}},
  };
}

}  // namespace pilotlight::fuzz
