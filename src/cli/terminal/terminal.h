#pragma once

#include "terminal/terminal.h"
