#include "analysis/quality.h"

#include <algorithm>
#include <cmath>

#include "analysis/json_fields.h"
#include "analysis/units.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

// The matchers that choose among captures, as opposed to among the samples of one.
Result<Selector> CaptureSelector(Source& source, const Query& query, std::string_view measure) {
  Selector kept;
  if (query.selector.matchers.empty()) return kept;
  const Query all{.type = std::string(measure), .range = query.range, .cancel = query.cancel};
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(all, /*with_labels=*/true));
  for (const Matcher& matcher : query.selector.matchers) {
    if (catalog.labels.contains(matcher.name())) kept.matchers.push_back(matcher);
  }
  return kept;
}

}  // namespace

Quality QualityOf(const Profile& profile) {
  const Dictionary& dictionary = profile.dictionary;
  std::vector<double> weights(dictionary.stack_count());
  for (const Profile::Row& row : profile.rows) {
    weights[Index(row.stack)] += std::abs(static_cast<double>(row.value.sum));
  }
  std::vector<bool> has_name(dictionary.frame_count());
  for (std::uint32_t frame = 0; frame < has_name.size(); ++frame) {
    const std::span<const Line> lines = dictionary[FrameId{frame}].lines;
    has_name[frame] = !lines.empty() && lines.back().function != StringId::kEmpty &&
                      dictionary[lines.back().function] != "[unknown]";
  }

  double stacks = 0;
  double whole = 0;
  double frames = 0;
  double named = 0;
  for (std::uint32_t id = 0; id < weights.size(); ++id) {
    const Stack stack = dictionary[StackId{id}];
    const auto names =
        std::ranges::count_if(stack.frames, [&](FrameId frame) { return has_name[Index(frame)]; });
    stacks += weights[id];
    whole += stack.cut == Cut::kWhole ? weights[id] : 0;
    frames += weights[id] * static_cast<double>(stack.frames.size());
    named += weights[id] * static_cast<double>(names);
  }
  return {.samples = SamplesOf(profile.Total()),
          .whole_share = whole / stacks,
          .named_share = named / frames};
}

Result<std::optional<Profile>> SplitMeasure(Source& source, const Query& query,
                                            std::string_view measure, const Split& split,
                                            const std::vector<Matcher>& more) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(query, /*with_labels=*/false));
  if (std::ranges::count(catalog.types, measure, &ProfileType::name) == 0) return std::nullopt;
  Query wider{.type = std::string(measure), .range = query.range, .cancel = query.cancel};
  ASSIGN_OR_RETURN(wider.selector, CaptureSelector(source, query, measure));
  wider.selector.matchers.insert(wider.selector.matchers.end(), more.begin(), more.end());
  return source.Totals(wider, split);
}

Result<std::optional<double>> ReadMeasure(Source& source, const Query& query,
                                          std::string_view measure,
                                          const std::vector<Matcher>& more) {
  ASSIGN_OR_RETURN(const auto totals, SplitMeasure(source, query, measure, {}, more));
  if (!totals) return std::nullopt;
  return InUnit(totals->Total().sum, totals->type);
}

Result<std::optional<std::uint64_t>> ReadLostSamples(Source& source, const Query& query,
                                                     std::string_view type) {
  const bool derived = type == "wall";
  ASSIGN_OR_RETURN(const Matcher of_type,
                   Matcher::Make("type", derived ? Matcher::Op::kMatch : Matcher::Op::kEqual,
                                 derived ? "cpu|runqueue|offcpu" : type));
  ASSIGN_OR_RETURN(const auto lost, ReadMeasure(source, query, measures::kLostSamples, {of_type}));
  if (!lost) return std::nullopt;
  return static_cast<std::uint64_t>(std::clamp(*lost, 0.0, 1e18));
}

bool ComesFromSwitches(std::string_view type) {
  return type == "offcpu" || type == "runqueue" || type == "wall" || type == "lock" ||
         type == "lock_blame";
}

void WriteFields(JsonWriter& json, const Quality& quality) {
  json.Field("samples", quality.samples).Field("lost_samples", quality.lost_samples);
  json.Field("whole_share", quality.whole_share).Field("named_share", quality.named_share);
}

}  // namespace pilotlight
