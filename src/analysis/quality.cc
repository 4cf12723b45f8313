#include "analysis/quality.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {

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

}  // namespace pilotlight
