#pragma once

#include <string>
#include <string_view>

#include "capture/process/task_files.h"

namespace pilotlight {

// "python", "java", "node", "bash", "ruby", "perl" or "php", if the executable with this base name
// runs scripts or classes. Otherwise empty.
std::string_view InterpreterOf(std::string_view exe);

struct Script {
  std::string name;  // Of the file, module or class. Empty for a folder such as ".".
  std::string path;  // Of the file, in the task's root.
};

// The script, module or class that the interpreter `exe` runs, given the bytes of its
// /proc/PID/cmdline. Command lines hold secrets, so a word is taken only on evidence:
//
//   - a module or class, if every option before it is one whose syntax we know;
//   - a script, if it is a file in the task's root. After an unknown option, whose value it could
//     be, the file must also have the language's extension or start with "#!".
//
// Empty otherwise, as for program text or standard input.
Script FindScript(std::string_view exe, std::string_view command_line, const TaskFiles& files);

}  // namespace pilotlight
