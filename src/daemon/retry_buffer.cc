#include "daemon/retry_buffer.h"

#include <cerrno>

#include "base/log.h"
#include "profile/batch_codec.h"
#include "profile/sink_socket.h"
#include "remote/lost_samples.h"

namespace pilotlight {
namespace {

bool IsWorthKeeping(std::string_view message, const Error& error) {
  // A disk stays full until someone acts, and the lost samples tell them to. But names are found
  // only once, and later samples need them too.
  if (error.system_error == ENOSPC || error.system_error == EDQUOT) return IsEncodedNames(message);
  return error.code != ErrorCode::kUsage && error.code != ErrorCode::kBadData &&
         error.code != ErrorCode::kTooLarge;
}

}  // namespace

RetryBuffer::~RetryBuffer() {
  Flush();
  if (!waiting_.empty())
    LogWarning("{} batches could not be stored, and are lost", waiting_.size());
}

Result<> RetryBuffer::Send(std::string_view message) {
  // The new one goes first, so that no old one can hold up the rest.
  Result<> delivered = Deliver(message, sink_);
  if (delivered) {
    Flush();
    return {};
  }
  if (!IsWorthKeeping(message, delivered.error()) || bytes_ + message.size() > max_bytes_) {
    return delivered;
  }
  if (waiting_.empty()) LogWarning("{} (samples wait in memory)", delivered.error().message);
  bytes_ += message.size();
  waiting_.emplace_back(message);
  return {};
}

void RetryBuffer::Flush() {
  if (waiting_.empty()) return;
  LostSamples lost;
  while (!waiting_.empty()) {
    std::string message = std::move(waiting_.front());
    waiting_.pop_front();
    const Result<> delivered = Deliver(message, sink_);
    if (!delivered && IsWorthKeeping(message, delivered.error())) {
      waiting_.push_back(std::move(message));
      break;
    }
    bytes_ -= message.size();
    if (delivered) continue;
    LogWarning("dropped a batch: {}", delivered.error().message);
    if (const auto batch = DecodeBatch(message)) lost.Add(*batch, "write_failed");
  }
  if (!lost.empty()) std::ignore = sink_.Write(lost.ToBatch());
  if (waiting_.empty()) LogInfo("no samples wait in memory any more");
}

}  // namespace pilotlight
