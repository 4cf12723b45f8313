#pragma once

#include <span>
#include <string_view>

#include "runtimes/go/code.h"

namespace pilotlight::go {

// What the functions on a parked goroutine's stack say of its wait.
struct WaitPlace {
  // What the first argument of `subject_frame` points to.
  enum class Subject {
    kNone,
    kMutexSemaphore,
    kReaderSemaphore,
    kWriterSemaphore,
    kSocket,
    kConnectingSocket,
    kHttpConnection,
    kHttp2Connection,
    kXHttp2Connection,
  };

  std::string_view wait = "other";
  Subject subject = Subject::kNone;
  std::size_t subject_frame = 0;
  bool is_read_write = false;  // The mutex is part of a sync.RWMutex.
  bool is_reading = false;     // From its socket.
  bool is_in_job = false;      // Serving a request or making one, so no wait here is rest.
  bool is_in_stream = false;   // Reading a response's body or messages.
  bool is_in_condition = false;
  bool is_locking = false;  // It is inside Lock or RLock, but not asleep there.
};

// `frames` are innermost first.
WaitPlace PlaceOf(std::span<const RuntimeAddress> frames, Functions& functions, CodeReader& code);

}  // namespace pilotlight::go
