#pragma once

#include <string_view>
#include <vector>

#include "cli/command.h"

namespace pilotlight {

constexpr std::string_view kTagline = "a continuous profiler for Linux";

// All that a command declares. The parser, the help, the manual and the completions are made from
// it, so they cannot disagree.
struct Description {
  Command* command;
  Command::About about;
  Flags flags;
};

// By group, then by name.
std::vector<Description> DescribeCommands();

std::string_view GroupTitle(Command::Group group);

// "pilotlight export [OPTIONS] --output FILE [SOURCE]"
std::string Synopsis(const Description& command);
// "-o, --output FILE"
std::string Spelling(const Flags::Flag& flag);

}  // namespace pilotlight
