#include "store/sqlite/store.h"

#include <algorithm>
#include <cerrno>

#include "base/log.h"
#include "profile/batch_codec.h"
#include "store/background.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/read/part_source.h"
#include "store/sqlite/write/home.h"
#include "store/sqlite/write/upkeep.h"
#include "store/sqlite/writer_socket.h"

namespace pilotlight {
namespace store {
namespace {

class EmbeddedStore final : public Store {
 public:
  static Result<std::unique_ptr<Store>> Start(Home home, StoreOptions options) {
    const auto parts = std::make_shared<StoreParts>(home.path);
    ASSIGN_OR_RETURN(Snapshot snapshot, parts->Look());
    auto store = std::make_unique<EmbeddedStore>(std::move(home), std::move(options), parts,
                                                 std::move(snapshot.types));
    if (const Result<> listening = store->socket_.Listen(store->home_.path, *store); !listening) {
      LogWarning("{}; `import` will have to wait for this process", listening.error().message);
    }
    if (store->options_.background) {
      store->thread_ = Repeat(1s, [&self = *store](const std::stop_token& stop) {
        self.ingest_.CloseHead(/*now=*/false);
        return self.upkeep_.Run(stop);
      });
    }
    return store;
  }

  EmbeddedStore(Home home, StoreOptions options, const std::shared_ptr<StoreParts>& parts,
                std::vector<ProfileType> types)
      : home_(std::move(home)),
        options_(std::move(options)),
        source_(parts),
        ingest_(*home_.ledger, *parts, options_, std::move(types)),
        upkeep_(*home_.ledger, *parts, ingest_, options_) {}

  Result<> Write(const Batch& batch) override {
    // Writers that outrun the rollups wait for them, or the heads would pass every limit.
    if (IsBehind()) std::ignore = upkeep_.Run(thread_.get_stop_token());
    return tally_.Count(batch, ingest_.Write(batch));
  }

  Result<> AddNames(const Names& names) override {
    return home_.ledger->Change(
        [&](Partition& manifest) { return manifest.AddNames(names, options_.clock()); });
  }

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    return source_.Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    return source_.Totals(query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return source_.Merge(query, split);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    return source_.Samples(query, limit);
  }

  StoreStats Stats() override {
    StoreStats stats = tally_.Read();
    stats.disk_bytes = home_.ledger->DiskBytes();
    stats.partitions_dropped_for_space = upkeep_.dropped_for_space();
    for (const auto state = home_.ledger->state(); const Part& part : state->parts) {
      if (part.state == Part::State::kWhole) ++stats.partitions;
      if (part.state == Part::State::kDamaged) ++stats.damaged_partitions;
    }
    return stats;
  }

  Result<> Compact() override {
    ingest_.CloseHead(/*now=*/true);
    return upkeep_.Run();
  }

 private:
  bool IsBehind() const {
    std::uint64_t bytes = 0;
    for (const auto state = home_.ledger->state(); const Part& part : state->parts) {
      if (part.kind == Part::Kind::kHead) bytes += FileSize(part.path);
    }
    return bytes >= (options_.max_disk == 0 ? 8 : 3) * HeadBytes(options_);
  }

  Home home_;
  const StoreOptions options_;
  PartSource source_;
  Ingest ingest_;
  Upkeep upkeep_;
  WriteTally tally_;
  // Last, so that they stop first.
  std::jthread thread_;
  WriterSocket socket_;
};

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
    ASSIGN_OR_RETURN(std::optional<Home> home, TryOpenHome(directory_));
    if (!home) return {};
    ASSIGN_OR_RETURN(StoreOptions options, RecallOptions(*home));
    options.background = false;
    ASSIGN_OR_RETURN(own_, EmbeddedStore::Start(*std::move(home), std::move(options)));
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

Result<std::unique_ptr<Store>> OpenStore(const std::string& directory, StoreOptions options) {
  if (options.retention < 1s || options.raw_retention < 0s) {
    return Fail(ErrorCode::kUsage, "the retention is too short; give one such as 90d");
  }
  if (options.max_disk != 0 && options.max_disk < 1 << 20) {
    return Fail(ErrorCode::kUsage, "a store needs at least 1 MiB; raise --max-disk");
  }
  options.raw_retention = std::min(options.raw_retention, options.retention);
  std::optional<store::Home> home;
  // A writer that was just killed takes a moment to let go.
  for (int attempt = 0; !home; ++attempt) {
    if (attempt == 20) return store::InUse(directory);
    if (attempt > 0) std::this_thread::sleep_for(50ms);
    ASSIGN_OR_RETURN(home, store::TryOpenHome(directory));
  }
  RETURN_IF_ERROR(RememberOptions(*home, options));
  return store::EmbeddedStore::Start(*std::move(home), std::move(options));
}

Result<std::unique_ptr<Source>> OpenStoreSource(const std::string& directory) {
  if (access(store::ManifestPath(directory).c_str(), R_OK) != 0) {
    if (errno != ENOENT) return store::FileError(errno, "read", directory);
    return Fail(ErrorCode::kNotFound,
                "{} holds no store; name the --data directory of `up` or `serve`", directory);
  }
  const auto parts = std::make_shared<store::StoreParts>(directory);
  RETURN_IF_ERROR(parts->Look());
  return std::make_unique<store::PartSource>(parts);
}

Result<std::unique_ptr<Sink>> OpenStoreSink(const std::string& directory) {
  auto sink = std::make_unique<store::DirectorySink>(directory);
  RETURN_IF_ERROR(sink->TryOpen());
  return sink;
}

bool IsStore(const std::string& directory) { return store::Exists(store::ManifestPath(directory)); }

}  // namespace pilotlight
