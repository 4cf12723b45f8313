#pragma once

// Lets tests write and compare profiles as folded text.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "profile/profile.h"

namespace pilotlight {

// Adds a stack of named frames, written root first as "main;parse;malloc".
inline StackId AddFoldedStack(Dictionary& dictionary, std::string_view folded,
                              Cut cut = Cut::kWhole) {
  std::vector<FrameId> frames;
  for (const auto name : SplitText(folded, ';')) frames.push_back(dictionary.AddNamedFrame(name));
  return dictionary.AddStack({frames, cut});
}

inline std::string FoldedStack(const Dictionary& dictionary, StackId stack) {
  std::vector<std::string> names;
  for (const FrameId id : dictionary[stack].frames) {
    const Frame frame = dictionary[id];
    if (frame.lines.empty()) names.push_back(UnnamedFrameText(dictionary, frame));
    for (const Line& line : frame.lines) names.emplace_back(dictionary[line.function]);
  }
  return JoinText(names, ";");
}

using FoldedSums = std::map<std::string, std::int64_t>;

inline FoldedSums SumsByStack(const Profile& profile) {
  FoldedSums sums;
  for (const Profile::Row& row : profile.rows) {
    sums[FoldedStack(profile.dictionary, row.stack)] += static_cast<std::int64_t>(row.value.sum);
  }
  return sums;
}

}  // namespace pilotlight
