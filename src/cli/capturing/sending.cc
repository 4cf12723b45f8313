#include "cli/capturing/sending.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/credentials.h"
#include "cli/directories.h"

namespace pilotlight {
namespace {

Result<std::chrono::seconds> ParseInterval(const std::string& text) {
  ASSIGN_OR_RETURN(const Duration interval, ParseDuration(text));
  if (interval >= 1s && interval <= 1h && interval % 1s == 0s) {
    return std::chrono::duration_cast<std::chrono::seconds>(interval);
  }
  return Fail(ErrorCode::kUsage, "'{}' is not a whole number of seconds from 1s to 1h", text);
}

}  // namespace

void Sending::Declare(Flags& flags) {
  flags.Add("--server", "URL", "The server to send to", url_).required = true;
  DeclareClientFlags(flags);
  flags.Add("--spool", "DIR",
            "Where samples wait for the server (default: below /var/spool/pilotlight for root, "
            "else ~/.local/state/pilotlight)",
            spool_options_.directory);
  flags.AddParsed("--spool-size", "SIZE",
                  "Drop the oldest waiting samples past this (default: 256M)",
                  spool_options_.max_bytes, ParseBytes);
  const auto add_target = [this](const std::string& text) -> Result<> {
    ASSIGN_OR_RETURN(ScrapeTarget target, ScrapeTarget::Parse(text));
    targets_.push_back(std::move(target));
    return {};
  };
  flags.Add("--scrape", "[SERVICE=]URL", "Also pull a Go program's /debug/pprof", add_target).many =
      true;
  flags.AddParsed("--scrape-interval", "DURATION", "Time between scrapes (default: 10s)",
                  scrape_options_.interval, ParseInterval);
}

Result<> Sending::Prepare() {
  ASSIGN_OR_RETURN(net::ClientOptions options, FindClientOptions());
  options.timeout = 30s;
  scrape_options_.ca_file = options.ca_file;
  ASSIGN_OR_RETURN(server_, RemoteStore::Open(url_, std::move(options)));
  return {};
}

Result<> Sending::Start(const std::map<std::string, std::string>& labels) {
  const net::Url url = server_->url();
  if (spool_options_.directory.empty()) {
    // One for each server, so that samples never reach another than they were meant for.
    ASSIGN_OR_RETURN(const std::string base, DefaultSpoolDirectory());
    spool_options_.directory =
        fmt::format("{}/{}", base, net::PercentEncode(url.endpoint.ToString() + url.path, ":"));
  }
  ASSIGN_OR_RETURN(spool_, OpenSpool(std::move(server_), spool_options_));
  scrape_options_.labels = labels;
  for (const ScrapeTarget& target : targets_) {
    ASSIGN_OR_RETURN(auto scraper, Scraper::Start(target, scrape_options_, *spool_));
    scrapers_.push_back(std::move(scraper));
  }
  LogInfo("sending to {}", url.ToString());
  return {};
}

void Sending::Stop() {
  scrapers_.clear();
  spool_.reset();
}

}  // namespace pilotlight
