#include "daemon/agent.h"

#include "base/log.h"
#include "daemon/directories.h"
#include "daemon/pod_labelling.h"

namespace pilotlight {
namespace {

class Sender final : public SinkService {
 public:
  explicit Sender(const AgentOptions& options) : options_(options) {}

  Result<> Prepare() override {
    net::ClientOptions client = options_.client;
    client.timeout = 30s;
    ASSIGN_OR_RETURN(server_, RemoteSink::Open(options_.server_url, std::move(client)));
    return {};
  }

  Result<Sink*> Open() override {
    const net::Url url = server_->url();
    SpoolOptions spool = options_.spool;
    if (spool.directory.empty()) {
      // One for each server, so that samples never reach another than they were meant for.
      ASSIGN_OR_RETURN(const std::string base, DefaultSpoolDirectory());
      spool.directory =
          fmt::format("{}/{}", base, net::PercentEncode(url.endpoint.ToString() + url.path, ":"));
    }
    ASSIGN_OR_RETURN(spool_, OpenSpool(std::move(server_), std::move(spool)));
    Scraping scraping = options_.scraping;
    scraping.options.labels.insert(options_.capture.labels.begin(), options_.capture.labels.end());
    scraping.options.ca_file = options_.client.ca_file;
    ASSIGN_OR_RETURN(scrapers_, scraping.Start(*spool_));
    LogInfo("sending to {}", url.ToString());
    return spool_.get();
  }

  void Stop() override {
    scrapers_.clear();
    spool_.reset();
  }

 private:
  const AgentOptions& options_;
  std::unique_ptr<RemoteSink> server_;
  std::unique_ptr<Sink> spool_;
  std::vector<std::unique_ptr<Scraper>> scrapers_;
};

}  // namespace

Result<> RunAgent(const AgentOptions& options) {
  ASSIGN_OR_RETURN(auto capture, CaptureBeside(options.scraping, options.capture));
  Sender sender(options);
  return SuperviseOnNode(options.cluster, std::move(capture), sender);
}

}  // namespace pilotlight
