#include <algorithm>

#include "formats/json/json.h"
#include "formats/json/speedscope.h"

namespace pilotlight {
namespace {

class SpeedscopeReader {
 public:
  SpeedscopeReader(Json root, Importer& importer)
      : importer_(importer), is_merged_(root["exporter"].Text().starts_with("pilotlight")) {
    for (const Json frame : root["shared"]["frames"].Items()) {
      importer_.At("frame", frames_.size() + 1);
      const std::string_view name = frame["name"].Text();
      frames_.push_back(name.empty() || name == "[unknown]"
                            ? importer_.UnknownFrame()
                            : importer_.AddFunction(name, FrameKind::kNamed, frame["file"].Text(),
                                                    frame["line"].Integer().value_or(0)));
    }
  }

  Result<> Read(const std::vector<Json>& profiles) {
    std::optional<std::uint32_t> unitless;
    bool has_events = false;
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      const Json profile = profiles[i];
      const std::string_view unit = profile["unit"] ? profile["unit"].Text() : "none";
      nanos_per_unit_ = NanosPerUnit(unit).value_or(0);
      blank_ = {.type = importer_.AddType(unit, unit == "none" ? "count" : unit),
                .labels = importer_.AddThread(is_merged_ ? "" : profile["name"].Text(), "", "")};
      if (unit == "none") unitless = blank_.type;
      if (profile["events"].is_array()) {
        has_events = true;
        RETURN_IF_ERROR(ReadEvented(profile));
      } else if (profile["samples"].is_array()) {
        RETURN_IF_ERROR(ReadSampled(profile));
      } else {
        importer_.At("profile", i + 1);
        importer_.Skip("it has neither samples nor events");
      }
    }
    if (unitless && !has_events) importer_.TakeAsCounts(*unitless);
    return importer_.status();
  }

 private:
  FrameId FrameAt(Json index) {
    const std::int64_t position = index.Integer().value_or(-1);
    if (position >= 0 && position < std::ssize(frames_)) return frames_[position];
    importer_.Repair("it refers to a frame that is not in the file");
    return importer_.UnknownFrame();
  }

  Duration ToDuration(Decimal amount) const {
    constexpr Int128 kBillion = 1'000'000'000;
    return BoundedDuration(std::clamp<Int128>(amount.DigitsAt(9), 0, INT64_MAX * kBillion) *
                           nanos_per_unit_ / kBillion);
  }

  // An entry may be one sample or many merged. If all weigh the same, each is taken to be one.
  Result<> ReadSampled(Json profile) {
    const std::vector<Json> stacks = profile["samples"].Items();
    const std::vector<Json> weights = profile["weights"].Items();
    const bool single = !is_merged_ && std::ranges::all_of(weights, [&](Json weight) {
      return weight.Number() == weights.front().Number();
    });
    Sample sample = blank_;
    Duration elapsed = ToDuration(profile["startValue"].Number().value_or(Decimal()));
    std::vector<FrameId> frames;
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      importer_.At("sample", ++records_);
      const auto weight = i < weights.size() ? weights[i].Number() : std::nullopt;
      if (!weight || !stacks[i].is_array()) {
        importer_.Skip(weight ? "its stack is not a list" : "it has no weight");
        continue;
      }
      frames.clear();
      for (const Json index : stacks[i].Items()) frames.push_back(FrameAt(index));
      sample.stack = importer_.AddStack(frames);
      if (!is_merged_) {
        sample.time = Time(elapsed);
        elapsed = BoundedDuration(Int128{elapsed.count()} + ToDuration(*weight).count());
      }
      RETURN_IF_ERROR(importer_.Add(sample, *weight, single && weight->digits > 0));
    }
    if (!is_merged_) importer_.Watched({sample.time, Time(elapsed)});
    return {};
  }

  // The time between two events belongs to the frames that are open.
  Result<> ReadEvented(Json profile) {
    std::vector<FrameId> open;
    std::optional<Decimal> last;
    const auto advance = [&](Decimal to) -> Result<> {
      const Decimal from = std::exchange(last, to).value_or(to);
      if (open.empty() || (to - from).digits <= 0) return {};
      Sample sample = blank_;
      sample.time = Time(ToDuration(from));
      sample.span = ToDuration(to - from);
      sample.stack = importer_.AddStack(open);
      return importer_.Add(sample, to - from);
    };

    for (const Json event : profile["events"].Items()) {
      importer_.At("event", ++records_);
      auto at = event["at"].Number();
      const std::string_view kind = event["type"].Text();
      if (!at || (kind != "O" && kind != "C")) {
        importer_.Skip("it has no time, or neither opens nor closes a frame");
        continue;
      }
      if (last && (*at - *last).digits < 0) {
        importer_.Repair("it is earlier than the event before it");
        at = last;
      }
      RETURN_IF_ERROR(advance(*at));
      const FrameId frame = FrameAt(event["frame"]);
      if (kind == "O") {
        open.push_back(frame);
        RETURN_IF_ERROR(importer_.CheckDepth(open.size()));
      } else {
        Close(frame, open);
      }
    }
    if (open.empty()) return {};
    importer_.Repair("frames are still open at the end");
    return advance(profile["endValue"].Number().value_or(*last));
  }

  void Close(FrameId frame, std::vector<FrameId>& open) {
    constexpr std::ptrdiff_t kMaxLeftOpen = 256;
    const auto end = open.rbegin() + std::min(std::ssize(open), kMaxLeftOpen);
    const auto found = std::find(open.rbegin(), end, frame);
    if (found == end) return importer_.Skip("it closes a frame that is not open");
    if (found != open.rbegin()) importer_.Repair("it closes a frame before the frames inside it");
    open.erase(found.base() - 1, open.end());
  }

  Importer& importer_;
  bool is_merged_;  // Our own export, which has no order in time.
  std::vector<FrameId> frames_;
  std::uint64_t records_ = 0;
  // Of the profile being read.
  Sample blank_;
  std::int64_t nanos_per_unit_ = 0;
};

}  // namespace

bool IsSpeedscope(std::string_view text) {
  return HasJsonKey(text, "profiles") && HasJsonKey(text, "shared");
}

Result<> ReadSpeedscope(std::string_view text, Importer& importer) {
  ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(text, importer));
  const Json root = document.root();
  if (!root["profiles"].is_array() || !root["shared"]["frames"].is_array()) {
    return Fail(ErrorCode::kBadData, "it is not speedscope's JSON: it lacks profiles or frames");
  }
  return SpeedscopeReader(root, importer).Read(root["profiles"].Items());
}

}  // namespace pilotlight
