#pragma once

#include <string>
#include <string_view>

namespace pilotlight {

namespace labels {
inline constexpr std::string_view kRole = "role";
}

// What one of a server's processes is for.
struct Role {
  std::string_view name;  // One of our own words, since a title can hold queries and addresses.
  std::string pool;       // php-fpm's, unless it is the default one.
};

// Whether processes of this executable and script have roles.
bool HasRoles(std::string_view exe, std::string_view script, std::string_view command_line);

// From the bytes of /proc/PID/cmdline, and those of the parent if it runs the same executable. The
// name is empty while a new process has yet to say.
Role RoleOf(std::string_view exe, std::string_view command_line, std::string_view parents);

}  // namespace pilotlight
