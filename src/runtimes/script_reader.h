#pragma once

// What the readers of Ruby and PHP share. Each emits frames of a fixed size, innermost first, and
// then a word of ScriptStatus. Plain C.

#include "runtimes/reader.h"

enum {
  kMaxScriptWords = kMaxOutputWords - 96,  // Labels need some room too.
  kScriptEntry = 1,  // In a frame's first word: it is the outermost of one call of the loop.
};

enum ScriptStatus { kScriptTooDeep = 1, kScriptUnreadable = 2, kScriptStatusBits = 8 };
