#include "server/proto/rpc.h"

#include <gtest/gtest.h>

#include "base/testing/support.h"
#include "server/proto/pyroscope.pb.h"

namespace pilotlight::proto {
namespace {

namespace pb = pyroscope::pb;

std::string AsJson(Message&& message) {
  const net::Request call{.headers = {{"content-type", "application/json"}}};
  return Must(AnswerCall(call, std::move(message))).body;
}

TEST(Rpc, TakesEverySpellingOfJson) {
  pb::SelectSeriesRequest request;
  ASSERT_TRUE(ParseJson(R"({"profile_typeID": "a", "start": 1e3, "end": "-9007199254740993",
      "limit": null, "groupBy": ["x", ""], "step": "1.5", "aggregation": 1, "novel": {}})",
                        request));
  EXPECT_EQ(AsJson(std::move(request)),
            R"({"profileTypeID":"a","start":"1000","end":"-9007199254740993","groupBy":["x",""],)"
            R"("step":1.5,"aggregation":"TIME_SERIES_AGGREGATION_TYPE_AVERAGE"})");
}

TEST(Rpc, RefusesWhatItCannotRead) {
  pb::SelectSeriesRequest request;
  for (const char* bad : {"[]", "{", R"({"start": 1.5})", R"({"step": "x"})"}) {
    EXPECT_TRUE(FailsWith(ParseJson(bad, request), "not a valid JSON object")) << bad;
  }
  pb::PushRequest push;
  EXPECT_TRUE(FailsWith(ParseBinary("\x0a\x02\x0a\x05", push), "not valid protobuf"));
}

TEST(Rpc, CountsNestedFieldsBeforeParsingThem) {
  std::string series = "\x0a\x80\x89\x7a";  // Of 2,000,000 bytes.
  for (int i = 0; i < 1'000'000; ++i) series.append("\x0a\x00", 2);
  pb::PushRequest push;
  EXPECT_TRUE(FailsWith(ParseBinary(series, push), "limit of 1,000,000 fields"));
  EXPECT_TRUE(FailsWith(ParseJson(std::string(1'000'001, '['), push), "limit of"));
}

TEST(Rpc, TakesInvalidUtf8AndNeverSendsIt) {
  pb::PushRequest push;
  ASSERT_TRUE(ParseBinary("\x0a\x05\x0a\x03\x12\x01\xff", push));
  EXPECT_EQ(AsJson(std::move(push)), "{\"series\":[{\"labels\":[{\"value\":\"\uFFFD\"}]}]}");
  pb::NamesResponse names;
  names.add_names("a\xff");
  EXPECT_EQ(Must(AnswerCall({}, std::move(names))).body, "\x0a\x04\x61\uFFFD");
}

}  // namespace
}  // namespace pilotlight::proto
