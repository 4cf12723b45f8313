#include "cli/usage/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/text.h"
#include "cli/usage/config_file.h"
#include "cli/usage/description.h"
#include "cli/usage/suggestion.h"

namespace pilotlight {
namespace {

using Flag = Flags::Flag;
using Lookup = std::function<std::vector<FlagValue>(const Flag&)>;

constexpr std::string_view kConfig = "config";

std::vector<FlagValue> FromEnvironment(const Flag& flag) {
  std::string variable = fmt::format("PILOTLIGHT_{}", flag.long_name());
  for (char& letter : variable) letter = letter == '-' ? '_' : std::toupper(letter);
  const char* text = std::getenv(variable.c_str());
  if (text == nullptr || *text == '\0') return {};
  if (!flag.many) return {{variable, text}};
  std::vector<FlagValue> values;
  for (const std::string_view word : SplitText(text, ' ')) {
    values.push_back({variable, std::string(word)});
  }
  return values;
}

Lookup FromSection(const std::vector<ConfigLine>& lines, std::string_view section) {
  return [&lines, section](const Flag& flag) {
    std::vector<FlagValue> values;
    for (const ConfigLine& line : lines) {
      if (line.section != section || line.name != flag.long_name()) continue;
      if (!flag.many) values.clear();
      values.push_back({fmt::format("{}: {}", line.place, line.name), line.value});
    }
    return values;
  };
}

void FillIn(const Flags& flags, const Lookup& lookup, FlagValues& given) {
  std::vector<std::string_view> chosen;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::string_view choice = flags.all()[index].choice;
    if (!given[index].empty() && !choice.empty()) chosen.push_back(choice);
  }
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Flag& flag = flags.all()[index];
    if (given[index].empty() && std::ranges::count(chosen, flag.choice) == 0) {
      given[index] = lookup(flag);
    }
  }
}

// Other services' lines too, since a mistake should show wherever the file is first used.
Result<> CheckLine(const ConfigLine& line, const std::vector<Description>& commands) {
  std::vector<std::string_view> sections;
  std::vector<std::string_view> names;
  for (const Description& command : commands) {
    if (!command.about.is_service) continue;
    sections.push_back(command.about.name);
    if (!line.section.empty() && line.section != command.about.name) continue;
    for (const Flag& flag : command.flags.all()) {
      if (flag.long_name() != kConfig) names.push_back(flag.long_name());
    }
  }
  if (names.empty()) {
    return Fail(ErrorCode::kUsage, "{}: unknown section '{}'; {}see 'man pilotlight'", line.place,
                line.section, Suggestion(line.section, sections));
  }
  if (std::ranges::count(names, line.name) > 0) return {};
  return Fail(ErrorCode::kUsage, "{}: unknown setting '{}'; {}see 'man pilotlight'", line.place,
              line.name, Suggestion(line.name, names));
}

Result<std::vector<ConfigLine>> ReadChosenConfig(const Flags& flags, const FlagValues& given) {
  const auto flag = std::ranges::find(flags.all(), kConfig, &Flag::long_name);
  const std::vector<FlagValue>& paths = given.at(flag - flags.all().begin());
  if (paths.empty()) return {};
  ASSIGN_OR_RETURN(auto lines, ReadConfig(paths.back().text));
  const std::vector<Description> commands = DescribeCommands();
  for (const ConfigLine& line : lines) RETURN_IF_ERROR(CheckLine(line, commands));
  return lines;
}

Result<bool> IsOn(const FlagValue& value) {
  for (const auto& [on, off] : {std::pair("true", "false"), {"yes", "no"}, {"1", "0"}}) {
    if (value.text == on || value.text == off) return value.text == on;
  }
  return Fail(ErrorCode::kUsage, "{}: '{}' is neither true nor false", value.origin, value.text);
}

}  // namespace

void DeclareConfigFlag(Flags& flags) {
  flags.Add(fmt::format("--{}", kConfig), "PATH",
            "A file of 'option = value' lines, or a directory of *.conf",
            [](const std::string&) { return Result<>(); });
}

Result<> AddSettings(std::string_view command, const Flags& flags, FlagValues& given) {
  FillIn(flags, FromEnvironment, given);
  ASSIGN_OR_RETURN(const auto lines, ReadChosenConfig(flags, given));
  FillIn(flags, FromSection(lines, command), given);
  FillIn(flags, FromSection(lines, ""), given);
  for (std::size_t index = 0; index < given.size(); ++index) {
    if (!flags.all()[index].is_switch() || given[index].empty()) continue;
    ASSIGN_OR_RETURN(const bool on, IsOn(given[index].back()));
    if (!on) given[index].clear();
  }
  return {};
}

}  // namespace pilotlight
