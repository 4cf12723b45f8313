#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <numeric>
#include <optional>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

namespace pilotlight {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 0; at < b.size(); ++at) {
      const std::size_t replaced = diagonal + (from == b[at] ? 0 : 1);
      diagonal = std::exchange(row[at + 1], std::min({replaced, row[at] + 1, row[at + 1] + 1}));
    }
  }
  return row.back();
}

// "did you mean 'top'? ", or nothing if no choice is close.
std::string Suggestion(std::string_view typed, const std::vector<std::string_view>& choices) {
  const auto distance = [typed](std::string_view choice) {
    return typed.size() > 2 && choice.starts_with(typed) ? 1 : EditDistance(typed, choice);
  };
  const auto best = std::ranges::min_element(choices, {}, distance);
  if (best == choices.end() || distance(*best) > 2 || distance(*best) >= typed.size()) return "";
  return fmt::format("did you mean '{}'? ", *best);
}

void PrintOverview(std::FILE* to, const Commands& commands) {
  fmt::print(to, "Pilotlight, a continuous profiler for Linux.\n\n");
  fmt::print(to, "Usage: pilotlight COMMAND [OPTIONS]\n");
  std::optional<Command::Group> group;
  for (const auto& command : commands) {
    if (group != command->about().group) {
      group = command->about().group;
      constexpr std::array kTitles{"Capture", "Serve", "Read", "Manage"};
      fmt::print(to, "\n{}:\n", kTitles.at(static_cast<int>(*group)));
    }
    fmt::print(to, "  {:<13}{}\n", command->about().name, command->about().summary);
  }
  fmt::print(to, "\n'pilotlight COMMAND --help' shows a command's options and an example.\n");
}

// Removes the command's name from the front of `words`.
Command* TakeCommand(const Commands& commands, std::vector<std::string>& words) {
  for (const auto& command : commands) {
    const auto name = SplitText(command->about().name, ' ');
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin()))
      continue;
    words.erase(words.begin(), words.begin() + name.size());
    return command.get();
  }
  return nullptr;
}

CLI::Option* Register(CLI::App& app, const Flags::Flag& flag) {
  const bool positional = !flag.names.starts_with('-');
  if (!positional && flag.placeholder.empty())
    return app.add_flag(flag.names)->description(flag.help);
  CLI::Option* option = app.add_option(flag.names, CLI::callback_t(), flag.help);
  option->type_name(flag.placeholder)->required(flag.required);
  if (flag.many) {
    option->expected(1, -1)->allow_extra_args(positional || flag.greedy)->take_all();
  } else if (!positional) {
    option->take_last();
  }
  return option;
}

Result<> RefuseExtras(const CLI::App& app, const Flags& flags) {
  for (const std::string& word : app.remaining()) {
    if (word == "--") continue;
    if (!word.starts_with('-')) return Fail(ErrorCode::kUsage, "unexpected argument '{}'; ", word);
    std::vector<std::string_view> names;
    for (const Flags::Flag& flag : flags.all()) {
      std::ranges::copy(SplitText(flag.names, ','), std::back_inserter(names));
    }
    const std::string name = word.substr(0, word.find('='));
    return Fail(ErrorCode::kUsage, "unknown option '{}'; {}", name, Suggestion(name, names));
  }
  return {};
}

Result<int> ParseAndRun(Command& command, std::vector<std::string> words) {
  const Command::About about = command.about();
  const std::string name = fmt::format("pilotlight {}", about.name);
  CLI::App app(std::string(about.summary), name);
  app.footer(fmt::format("Example:\n  {}", about.example));
  app.allow_extras();
  Flags flags;
  command.Declare(flags);
  std::vector<CLI::Option*> options;
  for (const Flags::Flag& flag : flags.all()) options.push_back(Register(app, flag));

  try {
    std::ranges::reverse(words);  // As the parser wants them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return kExitOk;
  } catch (const CLI::ParseError& error) {
    return Fail(ErrorCode::kUsage, "{}; see '{} --help'", error.what(), name);
  }
  if (const auto refused = RefuseExtras(app, flags); !refused) {
    return Fail(ErrorCode::kUsage, "{}see '{} --help'", refused.error().message, name);
  }

  for (std::size_t index = 0; index < options.size(); ++index) {
    for (const std::string& text : options[index]->results()) {
      if (const auto set = flags.all()[index].set(text); !set) {
        return Fail(ErrorCode::kUsage, "{}: {}", options[index]->get_name(), set.error().message);
      }
    }
  }
  return command.Run();
}

Result<int> RunCommandLine(std::vector<std::string> words) {
  Commands& commands = AllCommands();
  std::ranges::sort(commands, {}, [](const auto& command) {
    return std::pair(command->about().group, command->about().name);
  });
  if (words.size() > 1 && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty()) {
    PrintOverview(stderr, commands);
    return kExitUsage;
  }
  if (words.front() == "help" || words.front() == "--help" || words.front() == "-h") {
    PrintOverview(stdout, commands);
    return kExitOk;
  }
  if (words.front() == "--version") {
    fmt::print("pilotlight {}\n", PILOTLIGHT_VERSION);
    return kExitOk;
  }
  if (Command* command = TakeCommand(commands, words)) return ParseAndRun(*command, words);

  std::vector<std::string_view> names;
  for (const auto& command : commands) names.push_back(command->about().name);
  return Fail(ErrorCode::kUsage, "unknown command '{}'; {}see 'pilotlight --help'", words.front(),
              Suggestion(words.front(), names));
}

}  // namespace

int Dispatch(int argc, char** argv) {
  const Result<int> status = RunCommandLine({argv + std::min(argc, 1), argv + argc});
  if (status) return *status;
  LogError("{}", status.error().message);
  return status.error().code == ErrorCode::kUsage ? kExitUsage : kExitFailure;
}

}  // namespace pilotlight
