#include "base/testing/fuzz.h"
#include "base/text.h"
#include "net/url.h"
#include "remote/wire.h"
#include "server/proto/json.h"
#include "server/proto/message.h"
#include "server/pyroscope/parameters.h"
#include "server/pyroscope/schemas.h"
#include "server/pyroscope/type_id.h"

namespace pilotlight::fuzz {
namespace {

namespace schema = pyroscope::schema;

// Between them, these have every kind of field.
const std::array<proto::Schema, 3> kSchemas{schema::kPushRequest, schema::kDiffRequest,
                                            schema::kSelectSeriesRequest};

void ReadProtobuf(std::string_view bytes) {
  for (const proto::Schema fields : kSchemas) {
    if (const auto message = proto::Message::Parse(fields, bytes)) {
      Require(IsValidUtf8(proto::ToJson(*message)));
    }
  }
}

void ReadJson(std::string_view text) {
  for (const proto::Schema fields : kSchemas) {
    if (const auto bytes = proto::FromJson(fields, text)) {
      Require(proto::Message::Parse(fields, *bytes).has_value());
    }
  }
}

void ReadParameters(std::string_view text) {
  std::ignore = pyroscope::AppName::Parse(text);
  std::ignore = pyroscope::ParseTime(text, TimeFromNanos(1'800'000'000'000'000'000));
  if (const auto id = pyroscope::TypeId::Parse(text)) std::ignore = id->StoredName();
}

void ReadQuestion(std::string_view text) {
  net::Request request;
  net::ParseTarget(text, request.path, request.query);
  const auto question = wire::Question::FromRequest(request);
  if (!question) return;
  request.query = question->ToParameters();
  Require(wire::Question::FromRequest(request).has_value());
}

}  // namespace

std::vector<Target> FuzzTargets() {
  const std::string push =
      R"({"series":[{"labels":[{"name":"a"}],"samples":[{"rawProfile":"YQ=="}]}]})";
  const std::string series = R"({"start":"1","end":2,"step":1.5,"groupBy":["a"],"aggregation":1})";
  return {
      {"protobuf",
       ReadProtobuf,
       {*proto::FromJson(kSchemas.front(), push), *proto::FromJson(kSchemas.back(), series)}},
      {"protobuf_json", ReadJson, {push, series}},
      {"parameters", ReadParameters, {"app.cpu{a=b,c=d}", "now-1h30m", "20260301", "a:b:c:d:e"}},
      {"question", ReadQuestion, {net::FormatTarget("/", wire::Question().ToParameters())}},
  };
}

}  // namespace pilotlight::fuzz
