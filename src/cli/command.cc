#include "cli/command.h"

#include "base/text.h"

namespace pilotlight {

std::vector<std::unique_ptr<Command>>& AllCommands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

std::string_view Flags::Flag::long_name() const {
  const std::size_t dashes = names.find("--");
  return std::string_view(names).substr(dashes == std::string::npos ? 0 : dashes + 2);
}

Flags::Flag& Flags::Add(std::string names, std::string placeholder, std::string help, Setter set) {
  return flags_.emplace_back(std::move(names), std::move(placeholder), std::move(help),
                             std::move(set));
}

Flags::Flag& Flags::Add(std::string names, std::string placeholder, std::string help,
                        std::string& value) {
  return AddParsed(std::move(names), std::move(placeholder), std::move(help), value,
                   [](const std::string& text) { return Result<std::string>(text); });
}

Flags::Flag& Flags::Add(std::string names, std::string placeholder, std::string help,
                        Duration& value) {
  return AddParsed(std::move(names), std::move(placeholder), std::move(help), value, ParseDuration);
}

Flags::Flag& Flags::Add(std::string names, std::string placeholder, std::string help,
                        std::vector<std::string>& values) {
  Flag& flag = Add(std::move(names), std::move(placeholder), std::move(help),
                   [&values](const std::string& text) -> Result<> {
                     values.push_back(text);
                     return {};
                   });
  flag.many = true;
  return flag;
}

Flags::Flag& Flags::AddNumber(std::string names, std::string placeholder, std::string help,
                              int& value, int least, int most) {
  return AddParsed(std::move(names), std::move(placeholder), std::move(help), value,
                   [least, most](const std::string& text) -> Result<int> {
                     const auto number = ParseNumber<int>(text);
                     if (number && *number >= least && *number <= most) return *number;
                     return Fail(ErrorCode::kUsage, "'{}' is not a whole number from {} to {}",
                                 text, least, most);
                   });
}

Flags::Flag& Flags::AddSwitch(std::string names, std::string help, bool& value) {
  return Add(std::move(names), "", std::move(help), [&value](const std::string&) -> Result<> {
    value = true;
    return {};
  });
}

}  // namespace pilotlight
