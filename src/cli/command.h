#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "base/result.h"

namespace pilotlight {

enum ExitStatus { kExitOk = 0, kExitFailure = 1, kExitUsage = 2, kExitGate = 3 };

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
