#pragma once

#include "terminal/progress.h"
