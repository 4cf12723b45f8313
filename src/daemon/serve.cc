#include "daemon/serve.h"

#include "base/users.h"
#include "daemon/allocator.h"
#include "daemon/deduplicating_sink.h"
#include "daemon/directories.h"
#include "daemon/pod_labelling.h"
#include "daemon/process.h"
#include "daemon/watchdog.h"

namespace pilotlight {
namespace {

class StoreServer final : public SinkService {
 public:
  explicit StoreServer(const ServeOptions& options, Scraping scraping = {})
      : options_(options), scraping_(std::move(scraping)) {}

  Result<> Prepare() override { return frontend_.Bind(options_.frontend); }

  Result<Sink*> Open() override {
    trimmer_ = LimitAllocatorSlack();
    ASSIGN_OR_RETURN(store_, options_.open_store());
    sink_.emplace(deduplicated_.emplace(*store_), metrics_);
    ASSIGN_OR_RETURN(scrapers_, scraping_.Start(*sink_));
    return &*sink_;
  }

  void Start() override {
    const auto health = [this] { return store_->Health(); };
    watchdog_ = ExitIfDamaged(health);
    frontend_.Start({.source = *store_, .sink = &*sink_, .metrics = metrics_, .health = health});
  }

  void Stop() override {
    scrapers_.clear();
    frontend_.Stop();
    watchdog_ = {};
    store_.reset();
  }

 private:
  const ServeOptions& options_;
  Scraping scraping_;
  std::jthread trimmer_;
  Metrics metrics_;
  std::unique_ptr<Store> store_;
  std::optional<DeduplicatingSink> deduplicated_;
  std::optional<MeteredSink> sink_;
  std::vector<std::unique_ptr<Scraper>> scrapers_;
  std::jthread watchdog_;
  Frontend frontend_;
};

// The child's, once it has become the user who ran sudo, if one did.
std::string DataDirectoryAfterSudo(const UpOptions& options) {
  if (!options.data_directory.empty()) return options.data_directory;
  if (const auto user = SudoUser()) return DataDirectoryOf(*user);
  return DefaultDataDirectory().value_or("");
}

}  // namespace

Result<> RunServe(const ServeOptions& options) {
  VolunteerForOomKill();
  ASSIGN_OR_RETURN(const UniqueFd signals, CatchStopSignals());
  StoreServer server(options);
  RETURN_IF_ERROR(server.Prepare());
  RETURN_IF_ERROR(server.Open());
  server.Start();
  AwaitStopSignal(signals.get());
  server.Stop();
  return {};
}

Result<> RunUp(UpOptions options) {
  options.capture.added_dirs.push_back(DataDirectoryAfterSudo(options) + "/symbols");
  ASSIGN_OR_RETURN(auto capture, CaptureBeside(options.scraping, options.capture));
  const auto& labels = options.capture.labels;
  options.scraping.options.labels.insert(labels.begin(), labels.end());
  StoreServer server(options.serve, std::move(options.scraping));
  return SuperviseOnNode(options.cluster, std::move(capture), server);
}

}  // namespace pilotlight
