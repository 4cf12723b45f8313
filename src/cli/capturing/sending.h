#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "profile/sink.h"
#include "remote/scraper.h"
#include "remote/spool.h"

namespace pilotlight {

// The sending half of `agent`: its flags, its spool, and the Go programs that it scrapes.
class Sending {
 public:
  // --server, --spool, --scrape and the like.
  void Declare(Flags& flags);

  // Reads the token. Call it before giving up privileges.
  Result<> Prepare();
  // Locks the spool, and starts the threads that send and scrape. The server need not be there.
  // `labels` are for the scraped profiles.
  Result<> Start(const std::map<std::string, std::string>& labels);
  // Valid from Start until Stop.
  Sink& sink() { return *spool_; }
  // Sends what it can within a few seconds; the rest waits on disk for the next run.
  void Stop();

  bool scrapes() const { return !targets_.empty(); }

 private:
  std::string url_;
  SpoolOptions spool_options_;
  std::vector<ScrapeTarget> targets_;
  ScrapeOptions scrape_options_;

  std::unique_ptr<RemoteStore> server_;
  std::unique_ptr<Sink> spool_;
  std::vector<std::unique_ptr<Scraper>> scrapers_;
};

}  // namespace pilotlight
