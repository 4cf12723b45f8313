#pragma once

#include <string>

#include "capture/options.h"
#include "daemon/scraping.h"
#include "kubernetes/cluster.h"
#include "net/client.h"
#include "remote/spool.h"

namespace pilotlight {

struct AgentOptions {
  CaptureOptions capture;
  std::string server_url;  // It need not be running.
  net::ClientOptions client;
  SpoolOptions spool;  // Without a directory, each server has its own.
  Scraping scraping;
  std::optional<kubernetes::Cluster> cluster;
};

// `agent`: captures and scrapes into a spool, and sends from there, until a stop signal comes.
Result<> RunAgent(const AgentOptions& options);

}  // namespace pilotlight
