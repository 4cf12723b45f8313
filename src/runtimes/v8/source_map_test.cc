#include "runtimes/v8/source_map.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace pilotlight::v8 {
namespace {

constexpr std::string_view kCode = "function a(){}a();\nhelper();";
// `a` is `total`, from line 3 of the first source. The call is from line 1 of the second.
constexpr std::string_view kMap =
    R"({"version":3,"mappings":"AAEA,SAAAA,KCFAA;A","names":["total"],"sourceRoot":"../src",)"
    R"("sourcesContent":[null,"{"],"sources":["a.ts","lib/b.ts"]})";

std::string Describe(const SourceMap& map, std::uint32_t position) {
  const auto place = map.PlaceOf(position);
  return place ? fmt::format("{}:{}", place->file, place->line) : "";
}

TEST(SourceMap, GivesLinesAndTheNamesOfFunctions) {
  for (const std::string_view prefix : {"", "\xef\xbb\xbf", ")]}'\n"}) {
    const SourceMap map =
        SourceMap::Parse(fmt::format("{}{}", prefix, kMap), kCode, "/srv/dist").value();
    EXPECT_EQ(Describe(map, 10), "/srv/src/a.ts:3");
    EXPECT_EQ(Describe(map, 14), "/srv/src/lib/b.ts:1");
    EXPECT_EQ(Describe(map, 20), "");
    EXPECT_EQ(map.OriginalName("a", 10), "total");
    EXPECT_EQ(map.OriginalName("b", 10), "b");
  }
}

TEST(SourceMap, FollowsSectionsAndBundlersUrls) {
  const SourceMap map =
      SourceMap::Parse(R"({"sections":[{"offset":{"line":1,"column":2},"map":)"
                       R"({"sources":["webpack://shop/./src/c.ts"],"mappings":"AAIA"}}]})",
                       kCode, "/srv")
          .value();
  EXPECT_EQ(Describe(map, 20), "");
  EXPECT_EQ(Describe(map, 21), "src/c.ts:5");
}

TEST(SourceMap, RefusesWhatIsDamagedOrOfOtherCode) {
  EXPECT_FALSE(SourceMap::Parse(std::string(kMap), "a();", "/"));
  EXPECT_FALSE(SourceMap::Parse(R"({"sources":[],"mappings":"AAAA"})", kCode, "/"));
  for (std::size_t size = 0; size < kMap.size(); size += 7) {
    EXPECT_FALSE(SourceMap::Parse(std::string(kMap.substr(0, size)), kCode, "/")) << size;
  }
}

}  // namespace
}  // namespace pilotlight::v8
