#pragma once

#include <string>
#include <string_view>

#include "capture/process/script_name.h"

namespace pilotlight {

// What /proc says of how a process was started. Its title may have replaced the command line.
struct Invocation {
  std::string_view exe;  // The base name.
  std::string_view line;
  std::string_view environment;
};

// Whether a process with this executable could have an ApplicationName.
bool RunsApplications(std::string_view exe);

// The application's name, where the script's would not tell it from others: "shop" for
// "gunicorn shop.wsgi:application", or for an index.js whose package.json says so. Otherwise empty.
// As for scripts, a word of the command line is taken only on evidence.
std::string ApplicationName(const Invocation& invocation, const Script& script,
                            const TaskFiles& files);

// Whether a systemd service is named after a server or supervisor that runs any application.
bool IsLauncherUnit(std::string_view unit);

}  // namespace pilotlight
