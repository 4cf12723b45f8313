#include "runtimes/labels/program_labels.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace pilotlight {
namespace {

using LabelList = std::vector<std::pair<std::string, std::string>>;

TEST(ProgramLabels, CannotPassForOurs) {
  ProgramLabels labels;
  ManagedStack parts;
  for (const char* key : {"pid", "service-name", "__name__", "http.route", "é", ""}) {
    labels.Add(key, "1e3", parts);
  }
  EXPECT_EQ(parts.labels, (LabelList{{"exported_pid", "1e3"},
                                     {"exported_service_name", "1e3"},
                                     {"exported___name__", "1e3"},
                                     {"http.route", "1e3"},
                                     {"exported___", "1e3"}}));
}

TEST(ProgramLabels, KeepsToTheFirstNames) {
  ProgramLabels labels;
  ManagedStack parts;
  for (int number = 0; number < 1000; ++number) labels.Add(fmt::format("k{}", number), "v", parts);
  labels.Add("k0", "again", parts);
  EXPECT_EQ(parts.labels.size(), ProgramLabels::kMaxNames + 1);
  EXPECT_EQ(parts.labels.back().second, "again");
}

}  // namespace
}  // namespace pilotlight
