#pragma once

#include <string>
#include <string_view>

namespace pilotlight {

// Whether the executable with this base name runs scripts or classes.
bool IsInterpreter(std::string_view exe);

// The script, module or class that the interpreter `exe` runs as `task`, given the bytes of its
// /proc/PID/cmdline. Command lines hold secrets, so a word is taken only on evidence:
//
//   - a module or class, if every option before it is one whose syntax we know;
//   - a script, if it is a file in the task's root. After an unknown option, whose value it could
//     be, the file must also have the language's extension or start with "#!".
//
// Empty otherwise, as for program text or standard input.
std::string ScriptName(std::string_view exe, std::string_view command_line, int task);

}  // namespace pilotlight
