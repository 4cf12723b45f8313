#pragma once

#include <string>
#include <string_view>

#include "capture/process/task_files.h"

namespace pilotlight {

// Whether any application could have a file, folder or module of this name: "app", "src", "wsgi".
bool IsGenericName(std::string_view name);

// The name in the nearest package.json (for "node") or pyproject.toml (for "python"), in
// `directory` or above it. Empty if there is none, or it is generic.
std::string DeclaredProjectName(std::string_view interpreter, std::string_view directory,
                                const TaskFiles& files);

// The last part of the path that could be an application's name: "shop" in
// "/srv/shop/releases/20240131/dist". Empty if there is none.
std::string FolderName(std::string_view directory);

}  // namespace pilotlight
