#include "store/sqlite/store.h"

#include <algorithm>
#include <cerrno>

#include "base/log.h"
#include "profile/batch_codec.h"
#include "store/background.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/read/snapshot_source.h"
#include "store/sqlite/write/compactor.h"
#include "store/sqlite/writer_socket.h"

namespace pilotlight {
namespace store {
namespace {

class EmbeddedStore final : public SnapshotPerCall<Store> {
 public:
  // Gives null if another writer has the store.
  static Result<std::unique_ptr<Store>> TryOpen(const std::string& directory,
                                                StoreOptions options) {
    ASSIGN_OR_RETURN(auto manifest, ManifestWriter::TryOpen(directory));
    if (!manifest) return nullptr;
    ASSIGN_OR_RETURN(const Snapshot snapshot,
                     Snapshot::OfStore(manifest->directory(), manifest->damage()));
    auto store = std::make_unique<EmbeddedStore>(std::move(manifest), std::move(options), snapshot);
    // A full disk must not keep the store from serving reads.
    const Result<> saved = store->expiry_.SaveSettings();
    if (!saved && saved.error().code != ErrorCode::kUnavailable) return Fail(saved.error());
    const Result<> listening = store->socket_.Listen(store->manifest_->directory(), *store);
    if (!listening) {
      LogWarning("{}; `import` will have to wait for this process", listening.error().message);
    }
    if (store->options_.background) {
      store->thread_ = Repeat(1s, [&self = *store](const std::stop_token& stop) {
        self.heads_.CloseHead(/*now=*/false);
        return self.RunBackgroundWork(stop);
      });
    }
    return store;
  }

  EmbeddedStore(std::unique_ptr<ManifestWriter> manifest, StoreOptions options,
                const Snapshot& snapshot)
      : manifest_(std::move(manifest)),
        options_(std::move(options)),
        expiry_(*manifest_, options_, snapshot.range()),
        heads_(*manifest_, snapshot.types, options_.clock, expiry_.max_head_bytes(),
               expiry_.head_period()),
        compactor_(*manifest_, heads_, expiry_, options_.clock) {}

  Result<> Write(const Batch& batch) override { return counter_.Count(batch, Append(batch)); }

  Result<> AddNames(const Names& names) override {
    RETURN_IF_ERROR(MakeRoom());
    return Track(kWriting, manifest_->UpdateNames([&](Partition& file) {
      return file.AddNames(names, options_.clock());
    }));
  }

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    const auto take = [&]() -> Result<Snapshot> {
      RETURN_IF_ERROR(manifest_->Repair());
      return Snapshot::OfStore(manifest_->directory(), manifest_->damage());
    };
    Result<Snapshot> snapshot = take();
    if (!snapshot && snapshot.error().code == ErrorCode::kDamaged) {
      manifest_->damage().Report(DamageList::kManifest, snapshot.error());
      snapshot = take();
    }
    return AsSource(Track(kReading, std::move(snapshot)));
  }

  StoreStats Stats() override {
    StoreStats stats = counter_.Read();
    stats.disk_bytes = manifest_->DiskBytes();
    stats.partitions_dropped_for_space = expiry_.dropped_for_space();
    for (const auto state = manifest_->state(); const Part& part : state->parts) {
      if (part.state == Part::State::kLive) ++stats.partitions;
      if (part.state == Part::State::kDamaged) ++stats.damaged_partitions;
    }
    return stats;
  }

  Result<> Health() override {
    const std::scoped_lock lock(health_mutex_);
    for (const Result<>& last : health_) RETURN_IF_ERROR(last);
    return {};
  }

  Result<> Compact() override {
    heads_.CloseHead(/*now=*/true);
    RETURN_IF_ERROR(RunBackgroundWork({}));
    return Health();
  }

 private:
  enum Activity { kWriting, kReading, kCompacting, kActivityCount };

  // Notes for Health how an activity ended, and logs when it begins or ceases to fail.
  template <class T>
  Result<T> Track(Activity activity, Result<T> result) {
    if (!result) result.error() = AsStoreFault(std::move(result.error()));
    const std::scoped_lock lock(health_mutex_);
    const bool worked = health_.at(activity).has_value();
    health_.at(activity) = result ? Result<>() : Fail(result.error());
    if (!options_.background || activity == kCompacting || worked == result.has_value()) {
      return result;  // The caller tells of it.
    }
    const std::string_view verb = activity == kWriting ? "writing" : "reading";
    worked ? LogWarning("the store has stopped {}: {}", verb, result.error().message)
           : LogInfo("the store is {} again", verb);
    return result;
  }

  Result<bool> Append(const Batch& batch) {
    ASSIGN_OR_RETURN(const TimeRange extent, CheckBatch(batch));
    RETURN_IF_ERROR(expiry_.CheckAge(batch, extent));
    RETURN_IF_ERROR(MakeRoom());
    Result<bool> written = heads_.Write(batch, extent);
    if (!written && written.error().code == ErrorCode::kBadData) return written;
    return Track(kWriting, std::move(written));
  }

  Result<> MakeRoom() {
    std::uint64_t backlog = 0;
    for (const auto state = manifest_->state(); const Part& part : state->parts) {
      if (part.kind == Part::Kind::kHead) backlog += FileSize(part.path);
    }
    if (backlog < expiry_.max_backlog_bytes() && expiry_.CheckReserve()) return {};
    // Writers that outrun compaction wait for it, or the heads would pass every limit.
    std::ignore = compactor_.Run(thread_.get_stop_token());
    const Result<> room = expiry_.CheckReserve();
    return room ? room : Track(kWriting, room);
  }

  Result<> RunBackgroundWork(const std::stop_token& stop) {
    Result<> result = Track(kCompacting, compactor_.Run(stop));
    // Nobody may be sending to a server that is unhealthy, so it tries for itself.
    if (!stop.stop_requested() && (!Health() || !expiry_.CheckReserve())) {
      std::ignore = Append(Batch());
      std::ignore = TakeSnapshot();
    }
    return result;
  }

  const std::unique_ptr<ManifestWriter> manifest_;
  const StoreOptions options_;
  Expiry expiry_;
  HeadWriter heads_;
  Compactor compactor_;
  WriteCounter counter_;
  std::mutex health_mutex_;
  std::array<Result<>, kActivityCount> health_;
  // Last, so that they stop first.
  std::jthread thread_;
  WriterSocket socket_;
};

// For a process that only reads.
class DirectorySource final : public SnapshotPerCall<Source> {
 public:
  explicit DirectorySource(std::string directory) : directory_(std::move(directory)) {}

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    Result<Snapshot> snapshot = Snapshot::OfStore(directory_, damage_);
    if (!snapshot && snapshot.error().code == ErrorCode::kDamaged) {
      return Fail(snapshot.error().Advise("`pilotlight serve` on this directory rebuilds it"));
    }
    return AsSource(std::move(snapshot));
  }

 private:
  const std::string directory_;
  DamageList damage_;
};

std::unexpected<Error> InUse(const std::string& directory) {
  return Fail(ErrorCode::kUnavailable,
              "{} is locked: another pilotlight is already writing there; stop it, or choose "
              "another directory with --data",
              directory);
}

// Writes through whichever process has the store, which may change between two calls.
class DirectorySink final : public Sink {
 public:
  explicit DirectorySink(std::string directory) : directory_(std::move(directory)) {}
  ~DirectorySink() override {
    // What this leaves undone, the next writer does.
    if (own_) std::ignore = own_->Compact();
  }

  // Takes the store, unless someone else has it.
  Result<> TryOpen() {
    ASSIGN_OR_RETURN(own_, EmbeddedStore::TryOpen(directory_, {.background = false}));
    return {};
  }

  Result<> Write(const Batch& batch) override {
    const std::scoped_lock lock(mutex_);
    if (own_) return own_->Write(batch);
    // If the writer goes away after its commit, the batch is sent again, and needs an id.
    const std::string message = EncodeBatch(batch, IdOrRandom(batch));
    return Forward(message, [&]() -> Result<> {
      ASSIGN_OR_RETURN(const Batch with_id, DecodeBatch(message, SIZE_MAX));
      return own_->Write(with_id);
    });
  }

  Result<> AddNames(const Names& names) override {
    const std::scoped_lock lock(mutex_);
    return Forward(EncodeNames(names), [&] { return own_->AddNames(names); });
  }

 private:
  Result<> Forward(std::string_view message, const std::function<Result<>()>& write_own) {
    constexpr int kAttempts = 600;  // The other writer may be starting or stopping.
    for (int attempt = 0; !own_; ++attempt) {
      if (const auto answer = SendToWriter(directory_, message)) return *answer;
      if (attempt == kAttempts) return InUse(directory_);
      std::this_thread::sleep_for(50ms);
      RETURN_IF_ERROR(TryOpen());
    }
    return write_own();
  }

  std::string directory_;
  std::mutex mutex_;
  std::unique_ptr<Store> own_;
};

}  // namespace
}  // namespace store

Result<std::unique_ptr<Store>> OpenStore(const std::string& directory,
                                         const StoreOptions& options) {
  if (options.retention.value_or(1s) < 1s || options.raw_retention.value_or(0s) < 0s) {
    return Fail(ErrorCode::kUsage, "the retention is too short; give one such as 90d");
  }
  if (options.max_disk > 0 && options.max_disk < 1 << 20) {
    return Fail(ErrorCode::kUsage, "a store needs at least 1 MiB; raise --max-disk");
  }
  // A writer that was just killed takes a moment to let go.
  for (int attempt = 0; attempt < 20; ++attempt) {
    ASSIGN_OR_RETURN(auto opened, store::EmbeddedStore::TryOpen(directory, options));
    if (opened) return opened;
    std::this_thread::sleep_for(50ms);
  }
  return store::InUse(directory);
}

Result<std::unique_ptr<Source>> OpenStoreSource(const std::string& directory) {
  if (access(store::ManifestPath(directory).c_str(), R_OK) != 0) {
    if (errno != ENOENT) return store::FileError(errno, "read", directory);
    return Fail(ErrorCode::kNotFound,
                "{} holds no store; name the --data directory of `up` or `serve`", directory);
  }
  auto source = std::make_unique<store::DirectorySource>(directory);
  RETURN_IF_ERROR(source->TakeSnapshot());
  return source;
}

Result<std::unique_ptr<Sink>> OpenStoreSink(const std::string& directory) {
  auto sink = std::make_unique<store::DirectorySink>(directory);
  RETURN_IF_ERROR(sink->TryOpen());
  return sink;
}

bool IsStore(const std::string& directory) { return store::Exists(store::ManifestPath(directory)); }

}  // namespace pilotlight
