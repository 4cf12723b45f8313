#include "cli/capturing/command_runner.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kScript = R"(
exec <"$1" >"$2" 2>/dev/null
while read -r side; do
  if [ "$side" = 0 ]; then command=$4; else command=$5; fi
  /bin/sh -c "$command" </dev/null >/dev/null 2>"$3"
  echo $?
done)";

std::string PathOf(const UniqueFd& fd) { return fmt::format("/proc/self/fd/{}", fd.get()); }

}  // namespace

Result<CommandRunner> CommandRunner::Create(std::array<std::string, 2> commands) {
  CommandRunner runner;
  runner.commands_ = std::move(commands);
  std::array<int, 2> orders{};
  std::array<int, 2> statuses{};
  runner.errors_.Reset(memfd_create("stderr", MFD_CLOEXEC));
  if (!runner.errors_ || pipe(orders.data()) != 0 || pipe(statuses.data()) != 0) {
    return FailErrno(errno, "cannot start the commands");
  }
  runner.orders_.Reset(orders[1]);
  runner.statuses_.Reset(statuses[0]);
  for (const int ours : {orders[1], statuses[0]}) fcntl(ours, F_SETFD, FD_CLOEXEC);
  runner.inherited_ = {UniqueFd(orders[0]), UniqueFd(statuses[1]),
                       UniqueFd(dup(runner.errors_.get()))};
  return runner;
}

std::vector<std::string> CommandRunner::ShellCommand() const {
  return {"/bin/sh",
          "-c",
          std::string(kScript),
          "sh",
          PathOf(inherited_[0]),
          PathOf(inherited_[1]),
          PathOf(inherited_[2]),
          commands_[0],
          commands_[1]};
}

void CommandRunner::Started() { inherited_ = {}; }

Result<> CommandRunner::Begin(std::size_t side) {
  return WriteAll(orders_.get(), fmt::format("{}\n", side));
}

Result<> CommandRunner::End(std::size_t side) {
  constexpr std::size_t kShownBytes = 400;
  std::array<char, 8> line{};
  if (read(statuses_.get(), line.data(), line.size() - 1) <= 0) {
    return Fail(ErrorCode::kCancelled, "the shell that runs the commands was stopped");
  }
  const std::string_view status = Trim(line.data());
  if (status == "0") return {};
  const Result<MappedFile> errors = MappedFile::Map(errors_.get());
  std::string_view said = errors ? Trim(errors->bytes()) : "";
  said.remove_prefix(said.size() - std::min(said.size(), kShownBytes));
  return Fail("the {} command, '{}', exited with status {}{}{}; if that is expected, add '|| true'",
              side == 0 ? "base" : "new", commands_.at(side), status, said.empty() ? "" : ": ",
              said);
}

}  // namespace pilotlight
