#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace pilotlight {

enum ExitStatus { kExitOk = 0, kExitFailure = 1, kExitUsage = 2, kExitGate = 3 };

// The flags and arguments of one command, bound to its variables. Only dispatch.cc includes the
// parser, which is slow to compile.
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

    bool is_positional() const { return !names.starts_with('-'); }
    bool is_switch() const { return !is_positional() && placeholder.empty(); }
    std::string_view long_name() const;  // "output"
  };

  // The returned flag can be adjusted until the next is added: `.required = true`.
  Flag& Add(std::string names, std::string placeholder, std::string help, Setter set);
  Flag& Add(std::string names, std::string placeholder, std::string help, std::string& value);
  Flag& Add(std::string names, std::string placeholder, std::string help, Duration& value);
  Flag& Add(std::string names, std::string placeholder, std::string help,
            std::vector<std::string>& values);
  Flag& AddNumber(std::string names, std::string placeholder, std::string help, int& value,
                  int least, int most);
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

// One subcommand. Each lives in its own file in commands/, which ends with its Registration.
class Command {
 public:
  enum class Group { kCapture, kServe, kRead, kManage };  // In the order of the help text.
  struct About {
    Group group;
    std::string_view name;  // "top", or "symbols add"
    std::string_view summary;
    std::string_view example;
    bool is_service = false;  // Its options may come from a config file or the environment.
  };

  virtual ~Command() = default;
  virtual About about() const = 0;
  virtual void Declare(Flags& flags) = 0;
  // The exit status. An error is printed, and exits with kExitUsage or kExitFailure by its code.
  virtual Result<int> Run() = 0;
};

std::vector<std::unique_ptr<Command>>& AllCommands();

// const Registration<TopCommand> kRegistration;
template <class Kind>
struct Registration {
  Registration() { AllCommands().push_back(std::make_unique<Kind>()); }
};

// Parses the command line, runs the command, and returns the exit status.
int Dispatch(int argc, char** argv);

}  // namespace pilotlight
