#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "net/message.h"
#include "profile/sink.h"
#include "server/ingest/push.h"
#include "server/ingest/scrape_intervals.h"
#include "server/limiter.h"

namespace pilotlight {

// What the sender of a push must be told, though some of it was stored.
struct PushOutcome {
  std::int64_t rejected = 0;  // Profiles.
  std::string warning;
};

// The one way from a request into the store. Many ordinary pushes are read at once, under tight
// limits; one that passes those is read again, alone, under the full ones. So memory stays bounded
// however many clients send the worst they can.
//
// Every call returns once its data is durable. Any failure for which the request is not at fault is
// kUnavailable, the one error after which every kind of client tries again.
class Ingester {
 public:
  // Reads a decompressed body. It may be called twice.
  template <class Content>
  using Reader = std::function<Result<Content>(std::string_view body, const ReadLimits& limits)>;

  // Without a sink it refuses everything. `source` reads what the sink holds.
  Ingester(Sink* sink, Source& source);
  // For a part of the store of `whole`, within the same bounds on memory.
  Ingester(Sink* sink, Source& source, const Ingester& whole);

  // A batch without an id takes it from the Idempotency-Key header.
  Result<> Ingest(const net::Request& request, const Reader<Batch>& read);
  // A profile that is refused does not hold up the others. Fails if all are.
  Result<PushOutcome> IngestPush(const net::Request& request, const Reader<Push>& read);
  // For a body that EncodeNames made.
  Result<> IngestNames(const net::Request& request);

 private:
  Result<> Admit(const net::Request& request, const Reader<void>& step);
  Result<> Write(const Batch& batch);
  Result<> Classify(Result<> stored);
  void AdoptStoredAggregations(Batch& batch);
  Result<> WriteParts(Push& push, const std::stop_token& cancel);
  Result<PushOutcome> Report(const Push& push);

  Sink* sink_;
  Source& source_;
  std::shared_ptr<ConcurrencyLimiter> ordinary_;
  std::shared_ptr<ConcurrencyLimiter> large_;
  ScrapeIntervals intervals_;
  std::mutex mutex_;
  std::map<std::string, Aggregation> stored_aggregations_;
  std::atomic<Time> failure_logged_;
  std::atomic<Time> warning_logged_;
};

}  // namespace pilotlight
