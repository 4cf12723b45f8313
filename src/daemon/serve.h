#pragma once

#include <functional>
#include <memory>
#include <string>

#include "capture/options.h"
#include "daemon/frontend.h"
#include "daemon/scraping.h"
#include "kubernetes/cluster.h"
#include "store/store.h"

namespace pilotlight {

struct ServeOptions {
  FrontendOptions frontend;
  // Called by the process that will own the store, once it is the user that it will stay.
  std::function<Result<std::unique_ptr<Store>>()> open_store;
};

struct UpOptions {
  CaptureOptions capture;
  ServeOptions serve;
  Scraping scraping;
  std::string data_directory;  // As given to `open_store`; empty for the default.
  std::optional<kubernetes::Cluster> cluster;
};

// Both run until a stop signal comes. If the store stays damaged, they exit with a failure, so that
// systemd starts them again and the store is repaired as it opens.

// `serve`: a store behind HTTP, in this process.
Result<> RunServe(const ServeOptions& options);
// `up`: the same in a child process, which also scrapes, and into which this one captures.
Result<> RunUp(UpOptions options);

}  // namespace pilotlight
