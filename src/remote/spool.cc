#include "remote/spool.h"

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "profile/batch_codec.h"
#include "remote/lost_samples.h"
#include "remote/send_queue.h"
#include "remote/spool_directory.h"

namespace pilotlight {
namespace {

using Position = SendQueue::Position;

constexpr int kMaxStrikes = 3;

// The server itself says that it will never take the payload. A broken one says so of all.
bool IsRejection(const Error& error) {
  return error.code == ErrorCode::kUsage || error.code == ErrorCode::kBadData;
}

// From half the wait to all of it, so that a fleet does not come back in step.
Duration Jittered(Duration wait) {
  const auto half = static_cast<std::uint64_t>(wait.count() / 2) + 1;
  return wait / 2 + Duration(MixHash(getpid(), ToNanos(Now())) % half);
}

class Spool final : public EncodingSink {
 public:
  Spool(std::unique_ptr<RemoteSink> server, SpoolDirectory directory, SpoolOptions options)
      : server_(std::move(server)), options_(std::move(options)), directory_(std::move(directory)) {
    for (const auto& [position, entry] : directory_.entries())
      queue_.Add(position, entry.holds_names());
    sender_ = std::jthread([this](const std::stop_token& stop) { SendUntilStopped(stop); });
  }

  ~Spool() override {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, options_.drain_timeout, [this] { return gave_up_ || !queue_.Next(); });
    lock.unlock();
    sender_.request_stop();
    sender_.join();
    if (directory_.entries().empty()) return;
    LogInfo("{} unsent batches stay in {} for the next run", directory_.entries().size(),
            directory_.path());
  }

 private:
  Result<> Send(std::string_view message) override {
    const Payload payload = Payload::Of(message);
    std::unique_lock lock(mutex_);
    Result<> added = Add(payload);
    KeepToCap();
    changed_.notify_all();
    const bool server_answers = outage_.empty();
    lock.unlock();
    if (!added && server_answers && server_->Post(payload, sender_.get_stop_token())) return {};
    return added;
  }

  Result<> Add(const Payload& payload, std::optional<Position> position = {}) {
    ASSIGN_OR_RETURN(const Position taken, directory_.Add(payload, position));
    queue_.Add(taken, payload.holds_names);
    return {};
  }

  void Remove(Position position) {
    directory_.Remove(position);
    queue_.Remove(position);
  }

  // Drops the oldest payloads, but never the newest or the one being sent.
  void KeepToCap() {
    constexpr std::uint64_t kRoomForReport = 4096;
    if (directory_.disk_bytes() <= options_.max_bytes) return;
    std::vector<Position> victims;
    std::uint64_t kept_bytes = directory_.disk_bytes() + kRoomForReport;
    const Position newest = directory_.entries().rbegin()->first;
    for (const auto& [position, entry] : directory_.entries()) {
      if (kept_bytes <= options_.max_bytes || position == newest) break;
      if (position == in_flight_) continue;
      victims.push_back(position);
      kept_bytes -= entry.disk_bytes;
    }
    if (victims.empty()) return;
    if (!std::exchange(overflowing_, true)) {
      LogWarning(
          "the spool is at its cap of {}, so the oldest samples are being dropped; raise "
          "--spool-size to outlast longer outages",
          FormatBytes(options_.max_bytes));
    }
    LostSamples lost;
    for (const Position position : victims) {
      if (const auto payload = directory_.Read(position)) {
        if (const auto batch = payload->ToBatch()) lost.Add(*batch, "spool_full");
      }
      Remove(position);
    }
    Report(lost, victims.front());
  }

  void Report(const LostSamples& lost, Position position) {
    if (lost.empty()) return;
    if (const auto added = Add(Payload::Of(EncodeBatch(lost.ToBatch())), position); !added) {
      LogWarning("dropped samples will not show as lost: {}", added.error().message);
    }
  }

  void Drop(Position position, const Payload& payload, const Error& why) {
    LogWarning("dropped a batch: {}", why.message);
    LostSamples lost;
    if (const auto batch = payload.ToBatch(); batch && !LostSamples::IsReport(*batch)) {
      lost.Add(*batch, "rejected");
    }
    Remove(position);
    Report(lost, position);
  }

  // The halves become the newest payloads, so they are tried soon.
  bool Split(Position position, const Payload& payload) {
    const auto halves = payload.Split();
    if (!halves || !Add(halves->front())) return false;
    if (!Add(halves->back())) {
      Remove(directory_.entries().rbegin()->first);
      return false;
    }
    Remove(position);
    return true;
  }

  // False if the server may be at fault, and should be left alone for a while. The lock is let go
  // while the server is waited for.
  bool TrySending(Position position, std::unique_lock<std::mutex>& lock,
                  const std::stop_token& stop) {
    const Result<Payload> payload = directory_.Read(position);
    if (!payload && payload.error().system_error == ENOENT) {
      Remove(position);
      return true;
    }
    in_flight_ = position;
    lock.unlock();
    const Result<> sent = payload ? server_->Post(*payload, stop) : Fail(payload.error());
    lock.lock();
    in_flight_.reset();
    if (sent) {
      queue_.Passed(position);
      directory_.Remove(position);
      LogOutage("");
      return true;
    }
    return stop.stop_requested() || HandleFailure(position, payload, sent.error());
  }

  bool HandleFailure(Position position, const Result<Payload>& payload, const Error& error) {
    const int strikes = queue_.Failed(position);
    if (payload && error.code == ErrorCode::kTooLarge && Split(position, *payload)) return true;
    if (strikes == 0) {
      LogOutage(error.message);
    } else if (strikes >= kMaxStrikes && IsRejection(error) && payload && !payload->holds_names) {
      Drop(position, *payload, error);
    } else if (strikes == 1) {
      LogWarning("set a batch aside, since others pass: {}", error.message);
    }
    return strikes > 0;
  }

  void SendUntilStopped(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    Duration backoff = options_.min_backoff;
    bool last_try = false;  // Closing takes two failures in a row, as one may be the payload's.
    std::optional<Position> next;
    while (!gave_up_ && !stop.stop_requested() &&
           changed_.wait(lock, stop, [&] { return (next = queue_.Next()).has_value(); })) {
      const bool closing = closing_;
      const bool go_on = TrySending(next.value_or(0), lock, stop);
      gave_up_ = last_try && !go_on;
      last_try = closing && !go_on;
      changed_.notify_all();
      if (!go_on) changed_.wait_for(lock, stop, Jittered(backoff), [this] { return closing_; });
      if (!go_on) backoff = std::min(2 * backoff, options_.max_backoff);
      if (outage_.empty()) backoff = options_.min_backoff;
    }
  }

  // Tells of each change once, so that a long outage does not fill the log.
  void LogOutage(const std::string& cause) {
    if (std::exchange(outage_, cause) == cause) return;
    if (cause.empty()) {
      overflowing_ = false;
      LogInfo("sending to {} again", server_->url().ToString());
    } else {
      LogWarning("{} (samples wait in {})", cause, directory_.path());
    }
  }

  const std::unique_ptr<RemoteSink> server_;
  const SpoolOptions options_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  SpoolDirectory directory_;
  SendQueue queue_;  // Has the same positions.
  std::optional<Position> in_flight_;
  std::string outage_;  // Why sending fails, if it does.
  bool overflowing_ = false;
  bool closing_ = false;
  bool gave_up_ = false;

  std::jthread sender_;
};

}  // namespace

Result<std::unique_ptr<Sink>> OpenSpool(std::unique_ptr<RemoteSink> server, SpoolOptions options) {
  ASSIGN_OR_RETURN(SpoolDirectory directory, SpoolDirectory::Open(options.directory));
  return std::make_unique<Spool>(std::move(server), std::move(directory), std::move(options));
}

}  // namespace pilotlight
