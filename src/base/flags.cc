#include "base/flags.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {

std::string_view Flags::Flag::long_name() const {
  const std::size_t dashes = names.find("--");
  return std::string_view(names).substr(dashes == std::string::npos ? 0 : dashes + 2);
}

std::string Flags::Flag::parameter_name() const {
  std::string name(parameter.empty() ? long_name() : parameter);
  std::ranges::replace(name, '-', '_');
  return name;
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
                              int& value, int min, int max) {
  return AddParsed(std::move(names), std::move(placeholder), std::move(help), value,
                   [min, max](const std::string& text) -> Result<int> {
                     const auto number = ParseNumber<int>(text);
                     if (number && *number >= min && *number <= max) return *number;
                     return Fail(ErrorCode::kUsage, "'{}' is not a whole number from {} to {}",
                                 text, min, max);
                   });
}

Flags::Flag& Flags::AddCount(std::string names, std::string placeholder, std::string help,
                             std::size_t& value) {
  return AddParsed(std::move(names), std::move(placeholder), std::move(help), value,
                   [](const std::string& text) -> Result<std::size_t> {
                     if (const auto count = ParseNumber<std::uint32_t>(text)) return *count;
                     return Fail(ErrorCode::kUsage, "'{}' is not a count, such as 20", text);
                   });
}

Flags::Flag& Flags::AddSwitch(std::string names, std::string help, bool& value) {
  return Add(std::move(names), "", std::move(help), [&value](const std::string&) -> Result<> {
    value = true;
    return {};
  });
}

}  // namespace pilotlight
