#pragma once

// JavaScript in Node. V8 keeps frame pointers, so the native walk already passes through its
// frames. This module only says which function each of them is.

#include <memory>

#include "runtimes/runtime.h"
#include "runtimes/v8/layout.h"

namespace pilotlight::v8 {

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host);

std::unique_ptr<Runtime> MakeRuntime(Layout layout, RuntimeHost& host);

}  // namespace pilotlight::v8
