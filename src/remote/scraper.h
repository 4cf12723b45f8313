#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "net/client.h"
#include "profile/sink.h"

namespace pilotlight {

// A Go program that serves net/http/pprof.
struct ScrapeTarget {
  std::string service;  // Empty for the name of its executable.
  net::Url url;         // Of the directory of profiles.
  std::string profile;  // The only one to take, such as "heap"; empty for all.

  // "[SERVICE=]URL". Without a path, /debug/pprof is meant.
  static Result<ScrapeTarget> Parse(std::string_view text);
};

struct ScrapeOptions {
  std::chrono::seconds interval = 10s;
  std::map<std::string, std::string> labels;
  std::string ca_file;
};

// Pulls a target's profiles into a sink, from its creation until it is destroyed. A target that is
// away is warned of once, and tried again.
class Scraper {
 public:
  // `sink` must outlive it.
  static Result<std::unique_ptr<Scraper>> Start(const ScrapeTarget& target,
                                                const ScrapeOptions& options, Sink& sink);

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace pilotlight
