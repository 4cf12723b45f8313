#include "capture/process/launch.h"

#include "base/percent_decode.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/process/application.h"
#include "capture/process/environment.h"
#include "capture/process/role.h"

namespace pilotlight {
namespace {

constexpr int kMaxAncestors = 3;

// A worker may have cleared what it moved, as nginx's do, so the first of its family is asked.
std::string RecoverEnvironment(int task) {
  for (int level = 0; level < kMaxAncestors; ++level) {
    const int parent = ParentWithSameExecutable(task);
    if (parent == 0) break;
    std::string environment = ReadProcFile(parent, "environ");
    // A parent without a title may have started it with other variables.
    if (!IsOverwritten(environment)) {
      return ReadMovedEnvironment(LiveMemory(task), ReadProcFile(task, "auxv"))
          .value_or(std::move(environment));
    }
    task = parent;
  }
  return ReadMovedEnvironment(LiveMemory(task), ReadProcFile(task, "auxv")).value_or("");
}

// Python's multiprocessing starts a new interpreter for each worker, as under uvicorn --workers.
int CommandOwner(int task, std::string& command_line) {
  using namespace std::string_view_literals;
  if (!command_line.contains("\0-c\0from multiprocessing."sv)) return task;
  const int parent = ParentWithSameExecutable(task);
  if (parent == 0) return task;
  command_line = ReadProcFile(parent, "cmdline");
  return parent;
}

}  // namespace

// Exec records where the code starts only after it has laid out the arguments and the environment.
bool IsInsideExec(int task) {
  constexpr std::size_t kStartOfCode = 26;
  return ReadStatField(task, kStartOfCode) == 0;
}

int ParentWithSameExecutable(int task) {
  constexpr std::size_t kParent = 4;
  const int parent = static_cast<int>(ReadStatField(task, kParent).value_or(0));
  const std::string exe = ReadProcLink(task, "exe");
  return !exe.empty() && ReadProcLink(parent, "exe") == exe ? parent : 0;
}

Launch Launch::Parse(std::string_view environment) {
  Launch launch;
  const std::string_view attributes = Variable(environment, "OTEL_RESOURCE_ATTRIBUTES");
  for (std::string_view attribute : SplitText(attributes, ',')) {
    const std::string_view key = Trim(TakeUntil(attribute, '='));
    if (key == "service.name") launch.declared_service = PercentDecoded(Trim(attribute));
    if (key == "service.version") launch.version = PercentDecoded(Trim(attribute));
  }
  const std::string_view name = Variable(environment, "OTEL_SERVICE_NAME");
  if (!name.empty()) launch.declared_service = name;
  return launch;
}

std::optional<Launch> Launch::Read(int task, std::string_view exe_path) {
  if (IsInsideExec(task)) return std::nullopt;
  std::string environment = ReadProcFile(task, "environ");
  if (IsOverwritten(environment)) environment = RecoverEnvironment(task);
  Launch launch = Parse(environment);
  const std::string_view exe = BaseName(exe_path);
  std::string command_line;
  if (RunsApplications(exe)) {
    command_line = ReadProcFile(task, "cmdline");
    const TaskFiles files(CommandOwner(task, command_line));
    Script script = FindScript(exe, command_line, files);
    launch.application = ApplicationName({exe, command_line, environment}, script, files);
    launch.script = std::move(script.name);
  }
  launch.has_roles = HasRoles(exe, launch.script, command_line);
  // Checked afterwards: a shell may have exec'd another program, whose arguments those are.
  if (WithoutDeletedMark(ReadProcLink(task, "exe")) != exe_path) return std::nullopt;
  return launch;
}

}  // namespace pilotlight
