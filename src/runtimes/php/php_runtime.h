#pragma once

#include "runtimes/runtime.h"

namespace pilotlight::php {

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host);

}  // namespace pilotlight::php
