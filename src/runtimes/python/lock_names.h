#pragma once

#include <array>
#include <map>
#include <string>
#include <unordered_map>

#include "runtimes/python/live_frames.h"

namespace pilotlight::python {

// Names locks so that they can be recognised in the source, and after a restart: "cache_lock" for a
// global, "Cache._lock" for an attribute, and otherwise "threading.Lock in refresh".
class LockNames {
 public:
  explicit LockNames(Objects& objects) : objects_(objects) {}

  // `scope` and `function` are those of the code that asked for the lock.
  std::string NameOf(Object lock, std::string_view kind, const Scope& scope,
                     std::string_view function, Instant now);

 private:
  struct Use {
    Object lock = 0;
    Instant last;
  };

  std::string VariableOf(Object lock, const Scope& scope);
  std::string Numbered(std::string name, Object lock, Instant now);

  Objects& objects_;
  // Other code may reach the same lock by a way that shows no name.
  std::unordered_map<Object, std::pair<std::string, Instant>> variables_;
  std::map<std::string, std::array<Use, 4>> uses_;
};

}  // namespace pilotlight::python
