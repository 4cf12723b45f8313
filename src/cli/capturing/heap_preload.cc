#include "cli/capturing/heap_preload.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/log.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/model/allocation.h"
#include "capture/sampling/allocator_source.h"
#include "cli/capturing/preloadable.h"
#include "heap/protocol.h"

namespace pilotlight {
namespace {

std::string_view FolderOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// We go first, and pass each call on to whatever the user preloads.
std::string Prepended(const char* name, std::string_view entry) {
  const std::string_view rest = Variable(name);
  return fmt::format("{}={}{}{}", name, entry, rest.empty() ? "" : ":", rest);
}

Result<std::uint64_t> ParseInterval(std::string_view text) {
  ASSIGN_OR_RETURN(const std::uint64_t bytes, ParseBytes(text));
  if (bytes >= heap::kShortestInterval && bytes <= heap::kLongestInterval) return bytes;
  return Fail(ErrorCode::kUsage, "{} is out of range; give from 1KiB to 1GiB", text);
}

Result<std::vector<std::string>> Preloading(const std::string& library) {
  if (Variable("LD_PRELOAD").contains(heap::kLibraryName)) return {};
  if (library.empty()) {
    return Fail(ErrorCode::kNotFound,
                "{} is neither beside this program nor in ../lib; put it there, or use -t faults",
                heap::kLibraryName);
  }
  if (library.find_first_of(":;") != std::string::npos) {
    return Fail("the loader cannot preload {}; move it to a path without ':' or ';'", library);
  }
  if (!library.contains(' ')) return std::vector{Prepended("LD_PRELOAD", library)};
  // A space separates entries in the one variable, but not in the other.
  return std::vector{Prepended("LD_PRELOAD", heap::kLibraryName),
                     Prepended("LD_LIBRARY_PATH", FolderOf(library))};
}

}  // namespace

std::string FindHeapLibrary() {
  const std::string program = ReadProcLink(getpid(), "exe");
  const std::string_view folder = FolderOf(program);
  for (const std::string& path : {fmt::format("{}/{}", folder, heap::kLibraryName),
                                  fmt::format("{}/lib/{}", FolderOf(folder), heap::kLibraryName)}) {
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return "";
}

bool NeedsAllocatorProbes(const CaptureOptions& options) {
  const auto lacks_library = [](int pid) {
    return !ReadProcFile(pid, "maps").contains(heap::kLibraryName);
  };
  return MayProbeAllocators(options) && std::ranges::any_of(options.target.pids, lacks_library);
}

void HeapPreload::Declare(Flags& flags) {
  flags.AddParsed("--heap-interval", "SIZE",
                  "Mean bytes between a command's sampled allocations; by default 512KiB",
                  interval_, ParseInterval);
}

Result<std::vector<std::string>> HeapPreload::Environment(
    const CaptureOptions& options, const std::vector<std::string>& command) const {
  const bool named = std::ranges::find_first_of(options.types, kHeapTypes) != options.types.end();
  if (command.empty() || (!named && !options.all_types)) {
    if (!interval_) return {};
    return Fail(ErrorCode::kUsage,
                "--heap-interval needs -t alloc or -t heap, and a command; other processes take {} "
                "from their environment when they start",
                heap::kIntervalVariable);
  }
  if (const auto obstacle = FindPreloadObstacle(command.front())) {
    LogWarning("{} {}, so alloc and heap will miss its memory; use -t faults to see what grows",
               command.front(), obstacle->reason);
    if (obstacle->harmful) return {};
  }
  auto settings = Preloading(options.heap_library);
  if (!settings && !named) {
    LogInfo("not collecting alloc and heap: {}", settings.error().message);
    return {};
  }
  if (settings && interval_) {
    settings->push_back(fmt::format("{}={}", heap::kIntervalVariable, *interval_));
  }
  return settings;
}

}  // namespace pilotlight
