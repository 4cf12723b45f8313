#pragma once

#include <string>
#include <unordered_map>

#include "runtimes/python/objects.h"

namespace pilotlight::python {

// The names that `threading` has for a process's threads. Before 3.14 the kernel is told none.
class ThreadNames {
 public:
  ThreadNames(Objects& objects, int pid) : objects_(objects), pid_(pid) {}

  // As for Runtime::NameOfThread.
  std::string NameOf(int tid, std::string_view kernel_name);

 private:
  struct Known {
    std::uint64_t own_tid = 0;
    std::string name;
    Instant read;
  };

  void ListThreads(Instant now);
  std::string ReadName(std::uint64_t own_tid, Instant now);

  Objects& objects_;
  int pid_;
  std::string process_name_;
  Instant listed_;
  std::unordered_map<std::uint64_t, Object> threads_;  // By their ids in their own namespace.
  std::unordered_map<int, Known> known_;
};

}  // namespace pilotlight::python
