#include "analysis/own/keep_own.h"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <tuple>

#include "analysis/routines.h"
#include "profile/translator.h"

namespace pilotlight {

Profile KeepOwnFrames(const Profile& profile, const OwnCode& own) {
  Profile kept{.type = profile.type,
               .range = profile.range,
               .covered = profile.covered,
               .step = profile.step,
               .notes = profile.notes};
  Dictionary& dictionary = kept.dictionary;
  Translator translate(profile.dictionary, dictionary);
  StackReader reader(profile.dictionary);
  CallerFinder finder(profile.dictionary, own);
  std::vector<FrameId> frames;
  const auto add_stack = [&](StackId stack) {
    frames.clear();
    for (const Call& call : finder.OwnFrames(reader.Read(stack))) {
      const Line line{dictionary.AddString(call.name), translate(call.file), call.line};
      frames.push_back(dictionary.AddFrame(
          {.kind = call.kind, .binary = translate(call.binary), .lines = {&line, 1}}));
    }
    return dictionary.AddStack({frames});
  };

  std::vector<StackId> stacks(profile.dictionary.stack_count());
  boost::unordered_flat_map<std::tuple<StackId, LabelSetId, std::int64_t>, std::size_t> row_of;
  for (const Profile::Row& row : profile.rows) {
    StackId& stack = stacks[Index(row.stack)];
    if (stack == StackId::kEmpty && row.stack != StackId::kEmpty) stack = add_stack(row.stack);
    const auto [known, added] =
        row_of.try_emplace({stack, row.labels, ToNanos(row.block)}, kept.rows.size());
    if (added) kept.rows.push_back({stack, translate(row.labels), row.block});
    kept.rows[known->second].value += row.value;
  }
  return kept;
}

}  // namespace pilotlight
