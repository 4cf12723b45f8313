#include "query/plan.h"

#include "query/testing/scenario.h"

namespace pilotlight {
namespace {

TEST(Plan, ReadsResidentSizesUnderEitherName) {
  Scenario upgraded(20s);
  upgraded.Add("__resident", "", Value::Exact(100), 0s, {}, 10s);
  upgraded.Add("rss", "", Value::Exact(300), 10s, {}, 10s);
  Scenario old(10s);
  old.Add("__resident", "", Value::Exact(100), 0s, {}, 10s);
  for (const std::string name : {"rss", "__resident"}) {
    EXPECT_EQ(Must(upgraded.querier().Totals({.type = name})).Total().sum, 200);
    EXPECT_EQ(Must(old.querier().Totals({.type = name})).Total().sum, 100);
  }
}

}  // namespace
}  // namespace pilotlight
