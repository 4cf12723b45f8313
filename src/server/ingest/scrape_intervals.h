#pragma once

#include <map>
#include <mutex>

#include "profile/source.h"
#include "server/ingest/push.h"

namespace pilotlight {

// Collectors such as Alloy push the snapshots that they scrape without saying how long each holds.
// This learns each sender's interval, and gives its snapshots spans that meet without gap or
// overlap, so that those of many senders add up. Safe from any thread.
class ScrapeIntervals {
 public:
  // `source` tells what other servers on the same store took from a sender.
  explicit ScrapeIntervals(Source& source) : source_(source) {}

  // Changes the parts that have a gauge and no duration.
  void Apply(Push& push);

 private:
  struct Sender {
    Time taken;           // Its latest snapshot's own time.
    TimeRange held;       // What that was given.
    Duration gap{};       // From the one before; zero if there was none.
    bool shared = false;  // Other servers get some of its snapshots.
    Time seen;            // By our clock.
  };

  Sender Advance(Sender sender, Time taken, Query query);
  Time StoredUntil(const Query& query);

  Source& source_;
  std::mutex mutex_;
  std::map<Hash128, Sender> senders_;
  Time last_sweep_;
};

}  // namespace pilotlight
