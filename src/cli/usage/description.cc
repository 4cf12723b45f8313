#include "cli/usage/description.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/usage/settings.h"

namespace pilotlight {

std::vector<Description> DescribeCommands() {
  std::vector<Description> commands;
  for (const auto& command : AllCommands()) {
    Description& description = commands.emplace_back(command.get(), command->about());
    command->Declare(description.flags);
    if (description.about.is_service) DeclareConfigFlag(description.flags);
  }
  std::ranges::sort(commands, {}, [](const Description& command) {
    return std::pair(command.about.group, command.about.name);
  });
  return commands;
}

std::string_view GroupTitle(Command::Group group) {
  constexpr std::array kTitles{"Capture", "Serve", "Read", "Manage"};
  return kTitles.at(static_cast<int>(group));
}

std::string Synopsis(const Description& command) {
  std::string options = " [OPTIONS]";
  std::string arguments;
  for (const Flags::Flag& flag : command.flags.all()) {
    if (!flag.is_positional()) {
      if (flag.required) options += fmt::format(" --{} {}", flag.long_name(), flag.placeholder);
    } else if (flag.names == "CMD") {
      arguments += " [-- CMD...]";
    } else {
      arguments += flag.required ? " " + Spelling(flag) : " [" + Spelling(flag) + "]";
    }
  }
  return fmt::format("pilotlight {}{}{}", command.about.name, options, arguments);
}

std::string Spelling(const Flags::Flag& flag) {
  if (flag.is_positional()) return flag.names + (flag.many ? "..." : "");
  std::string text;
  for (const std::string_view name : SplitText(flag.names, ',')) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", name);
  }
  return flag.is_switch() ? text : text + " " + flag.placeholder;
}

}  // namespace pilotlight
