#include "analysis/quality.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {

QualityMeter& QualityMeter::Add(const Profile& profile) {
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

  for (std::uint32_t id = 0; id < weights.size(); ++id) {
    const Stack stack = dictionary[StackId{id}];
    const auto names =
        std::ranges::count_if(stack.frames, [&](FrameId frame) { return has_name[Index(frame)]; });
    stacks_ += weights[id];
    whole_ += stack.cut == Cut::kWhole ? weights[id] : 0;
    frames_ += weights[id] * static_cast<double>(stack.frames.size());
    named_ += weights[id] * static_cast<double>(names);
  }
  total_ += profile.Total();
  return *this;
}

Quality QualityMeter::Get() const {
  return {.samples = SamplesOf(total_),
          .whole_share = whole_ / stacks_,
          .named_share = named_ / frames_};
}

}  // namespace pilotlight
