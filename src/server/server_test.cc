#include <gtest/gtest.h>

#include <future>

#include "base/testing/support.h"
#include "server/access.h"
#include "server/limiter.h"
#include "server/pyroscope/parameters.h"

namespace pilotlight {
namespace {

constexpr net::Peer kOwner{.local = true, .owner = 1000};
constexpr net::Peer kNeighbour{.local = true, .owner = 1001};
constexpr net::Peer kUnknownLocal{.local = true};
constexpr net::Peer kRemote{};

int StatusFor(const AccessPolicy& policy, Access access, net::Peer peer, net::Fields headers = {}) {
  const auto refusal = policy.Check({.headers = std::move(headers), .peer = peer}, access);
  return refusal ? refusal->status.http : 200;
}

TEST(AccessPolicy, WithoutATokenOnlyKnownReadersRead) {
  const AccessPolicy policy{.readers = {0, 1000}};
  EXPECT_EQ(StatusFor(policy, Access::kRead, kOwner), 200);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kNeighbour), 403);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kUnknownLocal), 403);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kNeighbour, {{"authorization", "Bearer "}}), 403);
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kNeighbour), 200);
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kRemote), 403);
}

TEST(AccessPolicy, AWriteTokenAloneOpensNoReading) {
  AccessPolicy policy{.write_token = "w", .readers = {1000}, .loopback_only = false};
  const net::Fields token{{"authorization", "bearer w"}, {"host", "profiles.test"}};
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kRemote, token), 200);
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kOwner), 401);
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kRemote, {{"authorization", "Bearer ww"}}), 401);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kRemote, token), 403);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kOwner), 200);
  EXPECT_EQ(StatusFor(policy, Access::kRead, kOwner, {{"host", "rebound.test"}}), 403);
  policy.no_auth = true;
  EXPECT_EQ(StatusFor(policy, Access::kRead, kRemote), 200);
  EXPECT_EQ(StatusFor(policy, Access::kWrite, kRemote), 401);
}

TEST(AccessPolicy, OnlyTheServersOwnPagesMayCall) {
  const AccessPolicy policy{.no_auth = true, .hosts = {"proxy.test"}};
  const auto status = [&policy](const char* host, const char* origin) {
    return StatusFor(policy, Access::kWrite, kOwner, {{"host", host}, {"origin", origin}});
  };
  EXPECT_EQ(status("localhost:4040", "http://localhost:4040"), 200);
  EXPECT_EQ(status("[::1]", "http://[::1]"), 200);
  EXPECT_EQ(status("127.0.0.1:4040", "https://proxy.test"), 200);
  EXPECT_EQ(status("proxy.test", "https://proxy.test:8443"), 403);
  EXPECT_EQ(status("localhost:4040", "http://localhost:3000"), 403);
  EXPECT_EQ(status("localhost:4040", "null"), 403);
  EXPECT_EQ(status("rebound.test:4040", "http://rebound.test:4040"), 403);
  const net::Fields image{{"sec-fetch-site", "cross-site"}, {"sec-fetch-mode", "no-cors"}};
  EXPECT_EQ(StatusFor(policy, Access::kRead, kOwner, image), 403);
}

TEST(ConcurrencyLimiter, AWaiterGetsTheFreedPermitUnlessItGaveUp) {
  ConcurrencyLimiter limiter(1);
  ConcurrencyLimiter::Permit first = Must(limiter.Acquire({}));
  const std::stop_source gone;
  gone.request_stop();
  EXPECT_FALSE(limiter.Acquire(gone.get_token()));
  auto second =
      std::async(std::launch::async, [&limiter] { return limiter.Acquire({}).has_value(); });
  EXPECT_EQ(second.wait_for(10ms), std::future_status::timeout);
  first.reset();
  EXPECT_TRUE(second.get());
  EXPECT_TRUE(limiter.Acquire(gone.get_token()));
}

TEST(PyroscopeTime, TakesEverySpelling) {
  const Time now = Must(ParseRfc3339("2026-03-01T12:00:00Z"));
  const auto parsed = [now](const char* text) {
    return FormatRfc3339(Must(pyroscope::ParseTime(text, now)));
  };
  EXPECT_EQ(parsed("now-1h30min"), "2026-03-01T10:30:00Z");
  EXPECT_EQ(parsed("now - 1M"), "2026-01-30T12:00:00Z");
  EXPECT_EQ(parsed("20260214"), "2026-02-14T00:00:00Z");
  EXPECT_EQ(parsed("1_700_000_000_250"), "2023-11-14T22:13:20.25Z");
  for (const char* bad : {"", "soon", "now-h", "now-5", "now-999y", "-5", "99999999999999"}) {
    EXPECT_FALSE(pyroscope::ParseTime(bad, now)) << bad;
  }
}

}  // namespace
}  // namespace pilotlight
