#include "base/base64.h"
#include "base/testing/fuzz.h"
#include "base/text.h"
#include "base/time.h"
#include "profile/batch_codec.h"
#include "profile/selector.h"

namespace pilotlight::fuzz {
namespace {

constexpr std::size_t kMemoryLimit = 16 << 20;
constexpr Time kSomeTime = TimeFromNanos(1'800'000'000'000'000'000);

void ReadSelector(std::string_view text) {
  const auto selector = Selector::Parse(text);
  if (!selector) return;
  const auto again = Selector::Parse(selector->ToString());
  Require(again && again->ToString() == selector->ToString());
}

void ReadTimes(std::string_view text) {
  if (const auto span = ParseDuration(text)) Require(!FormatDuration(*span).empty());
  if (const auto time = ParseRfc3339(text)) Require(ParseRfc3339(FormatRfc3339(*time)) == *time);
  if (const auto spec = TimeSpec::Parse(text)) FormatRfc3339(spec->Resolve(kSomeTime, kSomeTime));
}

void ReadTexts(std::string_view text) {
  std::ignore = ParseBytes(text);
  std::ignore = ParseShare(text);
  std::ignore = DecodeBase64(text);
  Require(IsValidUtf8(RepairUtf8(text)) && IsValidUtf8(Printable(text)));
}

// What is accepted can be written again, which follows every id in it.
void ReadMessages(std::string_view bytes) {
  if (const auto batch = DecodeBatch(bytes, kMemoryLimit)) {
    Require(DecodeBatch(EncodeBatch(*batch)).has_value());
  }
  if (const auto names = DecodeNames(bytes)) Require(DecodeNames(EncodeNames(*names)) == *names);
}

std::vector<std::string> MessageSeeds() {
  Batch batch{.range = {kSomeTime, kSomeTime + 1s}};
  const std::array frames{batch.dictionary.AddNamedFrame("main"),
                          batch.dictionary.AddNamedFrame("work")};
  batch.samples.push_back({.time = kSomeTime,
                           .type = batch.AddType(*KnownType("cpu")),
                           .stack = batch.dictionary.AddStack({frames}),
                           .labels = batch.dictionary.AddLabels({{"host", "a"}}),
                           .value = Value::Exact(5)});
  return {EncodeBatch(batch), EncodeNames({"ab", {{16, {{"f", "f.c", 2, 1}}}}})};
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"selector", ReadSelector, {R"({a="b\n", c=~"d.*", e!='f', g!~`h`})"}},
      {"times", ReadTimes, {"1h30m", "+1.5s", "2026-03-01T12:00:00.25+01:00", "1800000000.5"}},
      {"texts", ReadTexts, {"1.5GiB", "5%", "YWI="}},
      {"messages", ReadMessages, MessageSeeds()},
  };
}

}  // namespace pilotlight::fuzz
