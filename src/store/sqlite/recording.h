#pragma once

// A recording: one file that holds every sample of a capture.

#include <memory>
#include <string>

#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

class RecordingSink : public Sink {
 public:
  // Compacts the file, which makes it smaller and quicker to read; nothing may be written
  // afterwards. Without this call, or if it fails, the recording is whole all the same.
  virtual Result<> Finish() = 0;
};

// Starts a recording that only its owner can read. It takes the place of an older recording at
// `path` with the first successful Write or Finish; if neither comes, nothing has changed. A link,
// or a file that is neither empty nor a recording, is refused.
Result<std::unique_ptr<RecordingSink>> CreateRecording(const std::string& path);

// Also while it is being written, or after its recorder was killed.
Result<std::unique_ptr<Source>> OpenRecording(const std::string& path);

// For adding to a recording that exists.
Result<std::unique_ptr<Sink>> OpenRecordingSink(const std::string& path);

// By content. False for whatever cannot be read; a pipe is left unread.
bool IsRecording(const std::string& path);

}  // namespace pilotlight
