#include "store/testing/model.h"

#include <algorithm>
#include <cmath>

namespace pilotlight::store {
namespace {

using Rows = std::multimap<std::string, Value>;

std::string Spell(const Dictionary& dictionary, StackId stack, LabelSetId labels) {
  std::string text(CutReason(dictionary[stack].cut));
  for (const FrameId id : dictionary[stack].frames) {
    const Frame frame = dictionary[id];
    const Binary binary = dictionary[frame.binary];
    text += fmt::format(";{} {} {} {:x} {:x}", Index(frame.kind), dictionary[binary.file_id],
                        dictionary[binary.path], frame.address, frame.function_start);
    for (const Line& line : frame.lines) {
      text += fmt::format(" {} {}:{}:{} {}", dictionary[line.function], dictionary[line.file],
                          line.line, line.start_line, line.inlined);
    }
  }
  for (const Label label : dictionary[labels]) {
    text += fmt::format(" {}={}", dictionary[label.name], dictionary[label.value]);
  }
  return text;
}

std::string Spell(const Value& value) {
  return fmt::format(" sum {} count {}", FormatDecimal(value.sum), value.count);
}

std::string Spell(TimeRange range) {
  if (range.empty()) return "no time";
  return fmt::format("{} to {}", FormatRfc3339(range.from), FormatRfc3339(range.to));
}

Rows Spell(const Profile& profile) {
  Rows rows{{fmt::format("of {} {} in {} by {}", profile.type.name, profile.type.scale,
                         Spell(profile.range), profile.step.count()),
             {}}};
  for (const TimeRange range : profile.covered) rows.emplace("covers " + Spell(range), Value());
  for (const auto& [stack, labels, block, value] : profile.rows) {
    rows.emplace(FormatRfc3339(block) + Spell(profile.dictionary, stack, labels) + Spell(value),
                 value);
  }
  return rows;
}

Rows Spell(const Batch& batch) {
  Rows rows{{Spell(batch.range), {}}};
  for (const auto& [time, span, type, stack, labels, value] : batch.samples) {
    rows.emplace(fmt::format("{} {} {} {}{} {:.2}", FormatRfc3339(time), span.count(),
                             batch.types[type].name, Spell(batch.dictionary, stack, labels),
                             Spell(value), value.variance),
                 value);
  }
  return rows;
}

testing::AssertionResult Same(const Rows& actual, const Rows& expected) {
  const auto [ours, theirs] = std::ranges::mismatch(actual, expected, [](auto& a, auto& b) {
    const double variance = b.second.variance;
    return a.first == b.first && a.second.has_counts() == b.second.has_counts() &&
           !(std::abs(a.second.variance - variance) > variance * 1e-7);
  });
  if (ours == actual.end() && theirs == expected.end()) return testing::AssertionSuccess();
  const auto spell = [](const Rows& rows, Rows::const_iterator row) {
    return row == rows.end() ? "nothing" : fmt::format("{} ±{}", row->first, row->second.variance);
  };
  return testing::AssertionFailure()
         << "\n     got " << spell(actual, ours) << "\nexpected " << spell(expected, theirs);
}

}  // namespace

Batch OneSample(Time time, std::string_view folded, std::int64_t sum,
                std::initializer_list<LabelText> labels) {
  Batch batch{.range = {time, time + 1s}, .types = {*KnownType("cpu")}};
  batch.samples.push_back({.time = time,
                           .stack = AddFoldedStack(batch.dictionary, folded),
                           .labels = batch.dictionary.AddLabels(labels),
                           .value = Value::Sampled(sum)});
  return batch;
}

Selector Where(std::string_view text) { return Must(Selector::Parse(text)); }

StackId Generator::MakeStack(Dictionary& dictionary) {
  std::vector<FrameId> frames(Below(4));
  for (FrameId& id : frames) {
    const auto which = static_cast<std::uint32_t>(Below(5));
    const StringId name = dictionary.AddString(fmt::format("f{}", which));
    const std::array lines{Line{name, dictionary.AddString("a.c"), which + 10, which},
                           Line{name, dictionary.AddString("b.h"), 1, 7, true}};
    Frame frame{.kind = FrameKind(which % kFrameKindCount),
                .lines = std::span(lines).first(which % 3)};
    if (frame.kind == FrameKind::kNative) {
      frame.binary = dictionary.AddBinary("ab12", "/bin/x");
      frame.address = 0x1000 + Below(2);
      frame.function_start = 0xf00;
    }
    id = dictionary.AddFrame(frame);
  }
  return dictionary.AddStack({frames, Below(8) == 0 ? Cut::kTooDeep : Cut::kWhole});
}

Value Generator::MakeValue() {
  const std::int64_t size = 1 + Below(1'000'000'000);
  switch (Below(40)) {
    case 0:
      return Value::Uncounted(-size);
    case 1:
      return Value::Exact(Int128{size} << 36, Below(3));
    case 2:
    case 3:
      return Value::Ticks(size, 1 + Below(9));
    default:
      return size % 2 == 0 ? Value::Sampled(size, 0.3) : Value::Sampled(1'262'626 * (size % 9));
  }
}

Batch Generator::MakeBatch(Time start) {
  Batch batch{.id = {random_(), 1}, .range = {start, start + Within(1min)}};
  batch.AddType(*KnownType("cpu"));
  if (Below(4) != 0) batch.AddType(*KnownType("heap"));
  if (Below(3) == 0) batch.AddType({"foreign", "ticks", Aggregation::kSum, int(Below(3))});
  const std::string_view host = OneOf({"web-1", "web-2", "db", ""});
  for (std::int64_t left = Below(30); left > 0; --left) {
    Sample sample{.time = start + (Below(2) == 0 ? 0ms : Within(1min))};
    sample.span = OneOf<Duration>({0s, 10s, 10s, Within(2min)});
    sample.type = Below(batch.types.size());
    if (max_span_ > 0ns && batch.types[sample.type].aggregation == Aggregation::kSum &&
        Below(25) == 0) {
      sample.span = std::min(max_span_, OneOf<Duration>({10min, 1h, 1h + 1ns, Within(max_span_)}));
    }
    sample.stack = MakeStack(batch.dictionary);
    sample.labels = batch.dictionary.AddLabels({{"host", host},
                                                {"service_name", OneOf({"api", "api", "job", ""})},
                                                {"pid", OneOf({"7", "8", ""})},
                                                {"route", OneOf({"/", "/x", ""})}});
    sample.value = MakeValue();
    batch.samples.push_back(sample);
  }
  return batch;
}

std::pair<Query, Split> Generator::MakeQuery(TimeRange around, bool coarse) {
  Query query{.type = OneOf({"", "cpu", "heap", "heap", "foreign"})};
  query.selector =
      Where(OneOf({"", "", "service_name='api'", "host=~'web.*'", "host!='db', route=''",
                   "route!~'/x|'", coarse ? "service_name=''" : "pid='7'"}));
  const auto moment = [&] {
    const Time time = around.from + Within(around.length());
    return FloorTime(time, OneOf<Duration>({coarse ? Duration(1min) : 1ms, 1min, 1h}));
  };
  if (Below(4) != 0) query.range.from = moment();
  if (Below(3) != 0) query.range.to = moment();
  if (query.range.empty()) std::swap(query.range.from, query.range.to);

  Split split{.step = OneOf<Duration>({0s, 0s, 1min, 7min, 1h, 24h, coarse ? 2h : 25s})};
  if (Below(3) == 0) split.origin = moment();
  if (Below(2) == 0) split.labels = {"host", OneOf({"route", coarse ? "none" : "pid"})};
  split.all_labels = !coarse && Below(6) == 0;
  // Without it, a source may choose among the blocks.
  split.spread = split.step != 0s;
  split.integrate = query.range.to != Time::max() && Below(2) == 0;
  split.coverage = split.labels.empty();
  return {query, split};
}

testing::AssertionResult Same(const Profile& actual, const Profile& expected) {
  return Same(Spell(actual), Spell(expected));
}

testing::AssertionResult Same(const Batch& actual, const Batch& expected) {
  return Same(Spell(actual), Spell(expected));
}

testing::AssertionResult SameAnswers(Source& actual, Source& expected, const Query& query,
                                     const Split& split) {
  const std::string asked = Describe(query, split);
  for (const auto ask : {&Source::Merge, &Source::Totals}) {
    const Profile profile = Must((actual.*ask)(query, split));
    if (!profile.notes.empty()) return testing::AssertionFailure() << profile.notes[0] << asked;
    if (auto same = Same(profile, Must((expected.*ask)(query, split))); !same) return same << asked;
  }
  const Batch samples = Must(actual.Samples(query, SIZE_MAX));
  if (!std::ranges::is_sorted(samples.samples, {}, &Sample::time)) {
    return testing::AssertionFailure() << "the samples are out of order" << asked;
  }
  if (auto same = Same(samples, Must(expected.Samples(query, SIZE_MAX))); !same) {
    return same << "\namong the samples" << asked;
  }
  const Catalog ours = Must(actual.Describe(query, true));
  const Catalog theirs = Must(expected.Describe(query, true));
  if (ours.types == theirs.types && ours.range == theirs.range && ours.labels == theirs.labels) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "the catalogs differ: " << Spell(ours.range) << testing::PrintToString(ours.labels)
         << " against " << Spell(theirs.range) << testing::PrintToString(theirs.labels) << asked;
}

testing::AssertionResult AddsUp(Source& source, Time cut) {
  const auto total = [&](TimeRange range, const Split& split = {}) {
    return Must(source.Totals({.type = "cpu", .range = range}, split)).Total();
  };
  const std::string whole = Spell(total({}));
  const Split blocks{.step = 17min + 15s, .origin = cut};
  Split spread = blocks;
  spread.spread = true;
  for (const Value& sum :
       {total({.to = cut}) + total({.from = cut}), total({}, blocks), total({}, spread)}) {
    if (Spell(sum) != whole) {
      return testing::AssertionFailure()
             << Spell(sum) << " is not" << whole << " at " << FormatRfc3339(cut);
    }
  }
  return testing::AssertionSuccess();
}

std::string Describe(const Query& query, const Split& split) {
  return fmt::format("\n{}for '{}' {} in {}, step {} from {}, by {}",
                     split.integrate ? "integrated " : "", query.type, query.selector.ToString(),
                     Spell(query.range), FormatDuration(split.step), FormatRfc3339(split.origin),
                     split.all_labels ? "all" : JoinText(split.labels, ","));
}

}  // namespace pilotlight::store
