#pragma once

#include <string>
#include <vector>

#include "capture/options.h"
#include "net/client.h"
#include "remote/scraper.h"
#include "remote/spool.h"

namespace pilotlight {

struct AgentOptions {
  CaptureOptions capture;
  std::string server_url;  // It need not be running.
  net::ClientOptions client;
  SpoolOptions spool;  // Without a directory, each server has its own.
  std::vector<ScrapeTarget> scrape_targets;
  std::chrono::seconds scrape_interval = ScrapeOptions().interval;
};

// `agent`: captures and scrapes into a spool, and sends from there, until a stop signal comes.
Result<> RunAgent(const AgentOptions& options);

}  // namespace pilotlight
