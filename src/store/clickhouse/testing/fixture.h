#pragma once

#include <cstdlib>

#include "store/admission.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/testing/model.h"

namespace pilotlight::store::clickhouse {

// A server on a new database, with a clock that the test sets. tests/slow/clickhouse starts
// ClickHouse, and sets both variables.
class ClickHouseServer : public testing::Test {
 protected:
  void SetUp() override {
    const char* urls = std::getenv("PILOTLIGHT_TEST_CLICKHOUSE");
    if (urls == nullptr) GTEST_SKIP() << "needs ClickHouse; run ./dev test-clickhouse";
    options = {.urls = urls,
               .cluster = std::getenv("PILOTLIGHT_TEST_CLUSTER"),
               .database = fmt::format("test_{:x}", RandomId().low),
               .retention = 96h,
               .raw_retention = 96h,
               .clock = [this] { return now + clock_error; },
               .uptime = [this] { return now - kMidnight; },
               .background = false};
    server = Must(OpenClickHouse(options));
  }

  FoldedSums Sums(std::string_view where = "") const {
    return SumsByStack(Must(server->Merge({.selector = Where(where)}, {})));
  }

  Time now = kMidnight + 12h;
  Duration clock_error{};
  ClickHouseOptions options;
  std::unique_ptr<Store> server;
};

}  // namespace pilotlight::store::clickhouse
