#pragma once

#include <vector>

#include "runtimes/python/objects.h"

namespace pilotlight::python {

struct ThreadState {
  std::uint64_t address = 0;
  std::uint64_t pthread = 0;
};

// The main interpreter's, the newest first.
inline std::vector<ThreadState> ThreadStates(const Objects& objects) {
  constexpr std::size_t kMaxThreads = 1024;
  const PythonLayout& layout = objects.layout();
  std::vector<ThreadState> threads;
  std::uint64_t address =
      objects.Word(objects.Word(layout.interpreters + 8) + layout.interpreter_threads);
  while (address != 0 && threads.size() < kMaxThreads) {
    const auto view = objects.memory().Read<PyView>(address);
    if (!view) break;
    threads.push_back({address, PyWordAt(&*view, layout.thread_id)});
    address = PyWordAt(&*view, kPyThreadNext);
  }
  return threads;
}

}  // namespace pilotlight::python
