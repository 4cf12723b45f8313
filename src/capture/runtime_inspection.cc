#include "capture/runtime_inspection.h"

#include <algorithm>
#include <array>

#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/process/process_table.h"
#include "capture/sampling/target.h"
#include "runtimes/process_runtimes.h"

namespace pilotlight {
namespace {

constexpr Duration kLoadTimeout = 30s;
constexpr std::array<std::string_view, 2> kExecutablePrefixes{"python", "node"};

class NoServices final : public RuntimeServices {
  void Publish(std::uint64_t, const RuntimeLayouts*) override {}
  void DrainSoon() override {}
};

// Reading every executable on a host would take minutes.
bool LooksLikeRuntime(const Space::Mapping& executable) {
  return std::ranges::any_of(kExecutablePrefixes, [&](std::string_view prefix) {
    return BaseName(executable.file->path).starts_with(prefix);
  });
}

void Inspect(const Process& process, bool any_executable, CodeFiles& files,
             std::vector<FoundRuntime>& found) {
  NoServices services;
  ProcessRuntimes runtimes(process.pid, services);
  const auto offer = [&](const Space::Mapping& mapping) {
    files.Prepare(mapping, process.Tasks(process.pid), Monotonic::now());
    if (mapping.file->state == CodeFile::State::kLoading) files.Collect(kLoadTimeout);
    runtimes.Offer(*process.space, mapping);
  };
  if (process.exe && (any_executable || LooksLikeRuntime(*process.exe))) offer(*process.exe);
  for (const Space::Mapping& mapping : process.space->mappings()) {
    if (IsRuntimeLibrary(mapping)) offer(mapping);
  }
  for (const auto& runtime : runtimes.attached()) {
    if (!runtime->name().empty()) found.push_back({process.pid, std::string(runtime->name())});
  }
  for (const auto& [name, reason] : runtimes.refusals()) {
    found.push_back({process.pid, std::string(name), reason});
  }
}

}  // namespace

Result<std::vector<FoundRuntime>> InspectRuntimes(std::span<const int> pids) {
  std::vector<int> chosen(pids.begin(), pids.end());
  if (!pids.empty()) RETURN_IF_ERROR(CheckTarget({Target::Kind::kProcesses, chosen}));
  if (pids.empty() && CheckProcIsOurs()) chosen = ListProcesses();
  ASSIGN_OR_RETURN(const auto worker, SymbolWorker::Start({.cache_dir = DefaultCacheDir()}));
  CodeFiles files(*worker, UINT64_MAX);
  ProcessTable processes(files, [](const Process&) {});
  std::vector<FoundRuntime> found;
  for (const int pid : chosen) {
    if (processes.Add(pid)) Inspect(*processes.all().at(pid), !pids.empty(), files, found);
  }
  return found;
}

}  // namespace pilotlight
