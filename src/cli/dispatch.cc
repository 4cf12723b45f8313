#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/usage/help.h"
#include "cli/usage/settings.h"
#include "cli/usage/suggestion.h"
#include "cli/usage/version.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

using Words = std::vector<std::string>;

// Removes the command's name from the front of `words`.
const Description* TakeCommand(std::span<const Description> commands, Words& words) {
  for (const Description& command : commands) {
    const auto name = SplitText(command.about.name, ' ');
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin()))
      continue;
    words.erase(words.begin(), words.begin() + name.size());
    return &command;
  }
  return nullptr;
}

CLI::Option* Register(CLI::App& app, const Flags::Flag& flag) {
  if (flag.is_switch()) return app.add_flag(flag.names)->disable_flag_override();
  CLI::Option* option = app.add_option(flag.names, CLI::callback_t());
  option->type_name(flag.placeholder);
  if (flag.many) {
    option->expected(1, -1)->allow_extra_args(flag.is_positional() || flag.greedy)->take_all();
  } else if (!flag.is_positional()) {
    option->take_last();
  }
  return option;
}

template <class... Args>
std::unexpected<Error> Misuse(const Description& command, fmt::format_string<Args...> format,
                              Args&&... args) {
  return Fail(ErrorCode::kUsage, "{}see 'pilotlight {} --help'",
              fmt::format(format, std::forward<Args>(args)...), command.about.name);
}

Result<> RefuseExtras(const Description& command, const Words& extras) {
  for (const std::string& word : extras) {
    if (word == "--") continue;
    if (!word.starts_with('-')) return Misuse(command, "unexpected argument '{}'; ", word);
    std::vector<std::string_view> names{"--help"};
    for (const Flags::Flag& flag : command.flags.all()) {
      if (flag.is_positional()) continue;
      std::ranges::copy(SplitText(flag.names, ','), std::back_inserter(names));
    }
    const std::string name = word.substr(0, word.find('='));
    return Misuse(command, "unknown option '{}'; {}", name, Suggestion(name, names));
  }
  return {};
}

// Gives nothing if help was asked for.
Result<std::optional<FlagValues>> Parse(const Description& command, Words words) {
  CLI::App app;
  app.allow_extras();
  std::vector<CLI::Option*> options;
  for (const Flags::Flag& flag : command.flags.all()) options.push_back(Register(app, flag));
  try {
    std::ranges::reverse(words);  // As the parser wants them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return Misuse(command, "{}; ", error.what());
  }
  RETURN_IF_ERROR(RefuseExtras(command, app.remaining()));
  FlagValues given;
  for (const CLI::Option* option : options) {
    std::vector<FlagValue>& values = given.emplace_back();
    for (const std::string& text : option->results()) values.push_back({option->get_name(), text});
  }
  return given;
}

Result<> Apply(const Description& command, const FlagValues& given) {
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Flags::Flag& flag = command.flags.all()[index];
    if (flag.required && given[index].empty()) {
      return Misuse(command, "{}{} is required; ", flag.is_positional() ? "" : "--",
                    flag.long_name());
    }
    for (const auto& [origin, text] : given[index]) {
      if (const auto set = flag.set(text); !set) {
        return Fail(ErrorCode::kUsage, "{}: {}", origin, set.error().message);
      }
    }
  }
  return {};
}

Result<int> ParseAndRun(const Description& command, Words words) {
  ASSIGN_OR_RETURN(std::optional<FlagValues> given, Parse(command, std::move(words)));
  if (!given) {
    Terminal out(STDOUT_FILENO);
    WriteHelp(command, out);
    RETURN_IF_ERROR(out.Flush());
    return kExitOk;
  }
  if (command.about.is_service) {
    RETURN_IF_ERROR(AddSettings(command.about.name, command.flags, *given));
  }
  RETURN_IF_ERROR(Apply(command, *given));
  return command.command->Run();
}

Result<int> RunCommandLine(Words words) {
  const std::vector<Description> commands = DescribeCommands();
  if (words.size() > 1 && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty() || words.front() == "help" || words.front() == "--help" ||
      words.front() == "-h") {
    Terminal out(words.empty() ? STDERR_FILENO : STDOUT_FILENO);
    WriteOverview(commands, out);
    RETURN_IF_ERROR(out.Flush());
    return words.empty() ? kExitUsage : kExitOk;
  }
  if (words.front() == "--version") {
    fmt::print("pilotlight {} (commit {})\n", Version(), Commit());
    return kExitOk;
  }
  if (const Description* command = TakeCommand(commands, words)) {
    return ParseAndRun(*command, std::move(words));
  }
  std::vector<std::string_view> names{"--help", "--version"};
  for (const Description& command : commands) names.push_back(command.about.name);
  return Fail(ErrorCode::kUsage, "unknown command '{}'; {}see 'pilotlight --help'", words.front(),
              Suggestion(words.front(), names));
}

}  // namespace

std::vector<std::unique_ptr<Command>>& AllCommands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

int Dispatch(int argc, char** argv) {
  const Result<int> status = RunCommandLine({argv + std::min(argc, 1), argv + argc});
  EndProgress();
  if (status) return *status;
  LogError("{}", status.error().message);
  return status.error().code == ErrorCode::kUsage ? kExitUsage : kExitFailure;
}

}  // namespace pilotlight
