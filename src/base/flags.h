#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace pilotlight {

// The flags and arguments of one command or report, bound to its variables. Only cli/dispatch.cc
// includes the command line's parser, which is slow to compile.
class Flags {
 public:
  using Setter = std::function<Result<>(const std::string& text)>;

  struct Flag {
    std::string names;        // "-o,--output"; without dashes, a positional argument: "SOURCE".
    std::string placeholder;  // "FILE"; empty for a switch or a positional argument.
    std::string help;
    Setter set;  // Called for each value; a switch ignores it.
    bool many = false;
    bool required = false;
    bool greedy = false;  // One use of the flag takes all the values that follow it.
    std::string choice;   // Flags that share one exclude each other, such as the kinds of target.
    std::string words;    // Values for a shell to offer, between spaces.
    // A report's flags are its route's parameters too.
    std::string parameter;  // If not the long name with underscores.
    bool url_only = false;

    bool is_positional() const { return !names.starts_with('-'); }
    bool is_switch() const { return !is_positional() && placeholder.empty(); }
    std::string_view long_name() const;  // "output"
    std::string parameter_name() const;  // "cpu_price"
  };

  // The returned flag can be adjusted until the next is added: `.required = true`.
  Flag& Add(std::string names, std::string placeholder, std::string help, Setter set);
  Flag& Add(std::string names, std::string placeholder, std::string help, std::string& value);
  Flag& Add(std::string names, std::string placeholder, std::string help, Duration& value);
  Flag& Add(std::string names, std::string placeholder, std::string help,
            std::vector<std::string>& values);
  Flag& AddNumber(std::string names, std::string placeholder, std::string help, int& value, int min,
                  int max);
  Flag& AddCount(std::string names, std::string placeholder, std::string help, std::size_t& value);
  Flag& AddSwitch(std::string names, std::string help, bool& value);

  // For a value with a parser that returns a Result: ParseBytes, Selector::Parse.
  template <class T, class Parse>
  Flag& AddParsed(std::string names, std::string placeholder, std::string help, T& value,
                  Parse parse) {
    return Add(std::move(names), std::move(placeholder), std::move(help),
               [&value, parse](const std::string& text) -> Result<> {
                 ASSIGN_OR_RETURN(value, parse(text));
                 return {};
               });
  }

  const std::vector<Flag>& all() const { return flags_; }

 private:
  std::vector<Flag> flags_;
};

}  // namespace pilotlight
