#pragma once

#include "base/result.h"
#include "profile/batch.h"
#include "profile/names.h"

namespace pilotlight {

// Where samples go: a recording, a store, a server. When a call succeeds its data survives a crash;
// when it fails nothing of it is kept, and after kUnavailable it is worth trying again.
// Safe to call from several threads.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual Result<> Write(const Batch& batch) = 0;

  // Names native frames that were written earlier, replacing what names they had.
  virtual Result<> AddNames(const Names& names) = 0;
};

}  // namespace pilotlight
