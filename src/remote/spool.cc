#include "remote/spool.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "formats/compression.h"
#include "profile/batch_codec.h"
#include "remote/losses.h"
#include "remote/spool_directory.h"

namespace pilotlight {
namespace {

bool IsFinal(const Error& error) {
  return error.code == ErrorCode::kUsage || error.code == ErrorCode::kBadData ||
         error.code == ErrorCode::kTooLarge;
}

// From half the wait to all of it, so that a fleet does not come back in step.
Duration Jittered(Duration wait) {
  const auto half = static_cast<std::uint64_t>(wait.count() / 2) + 1;
  return wait / 2 + Duration(MixHash(getpid(), ToNanos(Now())) % half);
}

class Spool final : public Sink {
 public:
  Spool(std::unique_ptr<RemoteStore> server, SpoolDirectory directory, SpoolOptions options)
      : server_(std::move(server)),
        options_(std::move(options)),
        directory_(std::move(directory)),
        sender_([this](const std::stop_token& stop) { SendUntilStopped(stop); }) {}

  ~Spool() override {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, options_.closing_time,
                      [this] { return directory_.entries().empty() || gave_up_; });
    lock.unlock();
    sender_.request_stop();
    sender_.join();
    if (directory_.entries().empty()) return;
    LogInfo("{} unsent batches stay in {} for the next run", directory_.entries().size(),
            directory_.path());
  }

  Result<> Write(const Batch& batch) override { return Enqueue(Parcel::Of(batch)); }
  Result<> AddNames(const Names& names) override { return Enqueue(Parcel::Of(names)); }

 private:
  Result<> Enqueue(const Parcel& parcel) {
    std::unique_lock lock(mutex_);
    Result<> added = directory_.Add(parcel);
    KeepToCap();
    changed_.notify_all();
    const bool server_answers = trouble_.empty();
    lock.unlock();
    if (!added && server_answers && server_->Send(parcel, sender_.get_stop_token())) return {};
    return added;
  }

  // Drops the oldest parcels, but never the newest or the one being sent.
  void KeepToCap() {
    constexpr std::uint64_t kRoomForAccount = 4096;
    if (directory_.disk_bytes() <= options_.max_bytes) return;
    std::vector<std::uint64_t> victims;
    std::uint64_t kept_bytes = directory_.disk_bytes() + kRoomForAccount;
    const std::uint64_t newest = directory_.entries().rbegin()->first;
    for (const auto& [position, entry] : directory_.entries()) {
      if (kept_bytes <= options_.max_bytes || position == newest) break;
      if (position == sending_) continue;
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
    Losses losses;
    for (const std::uint64_t position : victims) {
      if (const auto batch = ReadBatch(position)) losses.Add(*batch);
      directory_.Remove(position);
    }
    Report(losses, victims.front());
  }

  Result<Batch> ReadBatch(std::uint64_t position) const {
    ASSIGN_OR_RETURN(const Parcel parcel, directory_.Read(position));
    ASSIGN_OR_RETURN(const std::string bytes, Expand(parcel.bytes, kDecodeMemoryLimit));
    return DecodeBatch(bytes);
  }

  void Report(const Losses& losses, std::uint64_t position) {
    if (losses.empty()) return;
    if (const auto added = directory_.Add(Parcel::Of(losses.ToBatch()), position); !added) {
      LogWarning("dropped samples will not show as lost: {}", added.error().message);
    }
  }

  void Discard(std::uint64_t position, const Error& why) {
    LogWarning("dropped a batch: {}", why.message);
    Losses losses;
    if (const auto batch = ReadBatch(position); batch && !Losses::IsAccount(*batch)) {
      losses.Add(*batch);
    }
    directory_.Remove(position);
    Report(losses, position);
  }

  // Fails if it is worth trying again. The lock is let go while the server is waited for.
  Result<> SendOldest(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
    const std::uint64_t position = directory_.entries().begin()->first;
    const Result<Parcel> parcel = directory_.Read(position);
    if (!parcel) {
      Discard(position, parcel.error());
      return {};
    }
    sending_ = position;
    lock.unlock();
    Result<> sent = server_->Send(*parcel, stop);
    lock.lock();
    sending_.reset();
    if (!sent && !IsFinal(sent.error())) return sent;
    if (sent) {
      directory_.Remove(position);
    } else {
      Discard(position, sent.error());
    }
    return {};
  }

  void SendUntilStopped(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    Duration wait = options_.first_wait;
    while (changed_.wait(lock, stop, [this] { return !directory_.entries().empty(); })) {
      const bool last_try = closing_;
      const Result<> sent = SendOldest(lock, stop);
      if (stop.stop_requested()) return;
      Announce(sent);
      gave_up_ = last_try && !sent;
      changed_.notify_all();
      if (gave_up_) return;
      if (!sent) changed_.wait_for(lock, stop, Jittered(wait), [this] { return closing_; });
      wait = sent ? options_.first_wait : std::min(2 * wait, options_.longest_wait);
    }
  }

  // Tells of each change once, so that a long outage does not fill the log.
  void Announce(const Result<>& sent) {
    const std::string trouble = sent ? "" : sent.error().message;
    if (std::exchange(trouble_, trouble) == trouble) return;
    if (sent) {
      overflowing_ = false;
      LogInfo("sending to {} again", server_->url().ToString());
    } else {
      LogWarning("{} (samples wait in {})", trouble, directory_.path());
    }
  }

  const std::unique_ptr<RemoteStore> server_;
  const SpoolOptions options_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  SpoolDirectory directory_;
  std::optional<std::uint64_t> sending_;
  std::string trouble_;  // Why the last try failed.
  bool overflowing_ = false;
  bool closing_ = false;
  bool gave_up_ = false;

  std::jthread sender_;
};

}  // namespace

Result<std::unique_ptr<Sink>> OpenSpool(std::unique_ptr<RemoteStore> server, SpoolOptions options) {
  ASSIGN_OR_RETURN(SpoolDirectory directory, SpoolDirectory::Open(options.directory));
  return std::make_unique<Spool>(std::move(server), std::move(directory), std::move(options));
}

}  // namespace pilotlight
