#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "capture/batch/waits/frame_rules.h"
#include "profile/dictionary.h"

namespace pilotlight {

// What the names on a blocked thread's stack tell of its wait.
struct StackClues {
  WaitMeaning meaning = WaitMeaning::kUnknown;  // Never kJob or kSleep.
  std::string_view lock;                        // With kLock.
  bool is_in_job = false;                       // An executor's.
  bool is_sleep = false;
  bool is_in_mutex = false;  // If it is on a futex, that is a lock.
  // The thread's first function asked for the wait itself, so no job is on the stack.
  bool is_at_top = false;
  bool is_near_top = false;
  bool is_housekeeping = false;  // One of a runtime's own threads.
  bool is_java_main = false;     // Which is not the process's first thread.
  std::string_view kernel;       // The label `wait`, by the kernel's frames.
  std::uint64_t place = 0;       // The same for this user stack in every batch.
};

// Reads the stacks of one dictionary.
class ClueFinder {
 public:
  explicit ClueFinder(const Dictionary& dictionary) : dictionary_(dictionary) {}

  const StackClues& Of(StackId stack);

 private:
  struct Function {
    const FrameRule* rule = nullptr;
    bool is_plumbing = false;
    bool names_borrowing = false;
    bool names_serving = false;
  };

  const Function& Describe(const Line& line, std::string_view binary);
  void ReadUserFrames(const Stack& stack, StackClues& clues);

  const Dictionary& dictionary_;
  std::unordered_map<StackId, StackClues> stacks_;
  std::unordered_map<std::uint64_t, Function> functions_;  // By name and file.
};

}  // namespace pilotlight
