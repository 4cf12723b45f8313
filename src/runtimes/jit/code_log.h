#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "base/unique_fd.h"
#include "runtimes/jit/log_format.h"
#include "runtimes/managed_stack.h"
#include "unwind/address.h"

namespace pilotlight {

// Follows a file in which a compiler lists its code. The file stays open, so names outlast both the
// process and the file's deletion.
class CodeLog {
 public:
  using MakeFormat = std::unique_ptr<LogFormat> (*)();

  CodeLog(UniqueFd file, MakeFormat make_format);

  // Reads on, as far as is needed for a sample taken at `time`. False while it lags behind, when
  // what it knows may have been replaced.
  bool CatchUp(Instant time, Instant now);

  // Null if the log does not say what was there at that time.
  std::shared_ptr<const ManagedFrame> FrameAt(RuntimeAddress address, Instant time);

  int descriptor() const { return file_.descriptor(); }

 private:
  void LookAtFile(Instant now);
  void StartAt(std::uint64_t offset);
  void ReadWindow(Instant wanted);
  std::string ReadTail();

  RateLimitedFile file_;
  MakeFormat make_format_;
  std::unique_ptr<LogFormat> format_;
  CodeIndex index_;
  // By an entry's record and detail, and the offset into its code.
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::uint64_t>,
           std::shared_ptr<const ManagedFrame>>
      frames_;
  std::size_t frame_bytes_ = 0;

  Instant looked_;  // When the next three were read.
  std::uint64_t size_ = 0;
  Time modified_;
  std::string tail_;  // Its last bytes. If they change, it has been written anew.
  Instant written_;

  std::uint64_t offset_ = 0;  // Of the first record that is not in the index.
  std::string window_;        // What was read last. Records that are not due yet wait here.
  std::uint64_t window_offset_ = 0;
};

}  // namespace pilotlight
