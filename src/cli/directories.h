#pragma once

#include "daemon/directories.h"  // IWYU pragma: export
