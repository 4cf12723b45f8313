#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/text/folded.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

// The format has no escapes. As in FlameGraph's collapsers, a semicolon becomes a colon. Control
// characters would break the line, or drive the terminal that shows it.
std::string FoldedName(const Call& call) {
  std::string name = Printable(call.name);
  std::ranges::replace(name, ';', ':');
  if (!name.ends_with(FoldedSuffix(call))) name += FoldedSuffix(call);
  return name;
}

}  // namespace

Result<Exported> WriteFolded(const Profile& profile, const WriteOptions& /*options*/) {
  StackReader reader(profile.dictionary);
  std::map<std::pair<std::uint32_t, std::string_view>, std::string> names;
  std::map<std::string, Int128> sums;
  for (const Profile::Row& row : profile.rows) {
    std::string stack;
    for (const Call& call : reader.Read(row.stack)) {
      const auto [name, added] = names.try_emplace({call.function, FoldedSuffix(call)});
      if (added) name->second = FoldedName(call);
      if (!stack.empty()) stack += ';';
      stack += name->second;
    }
    sums[std::move(stack)] += row.value.sum;
  }

  Exported exported;
  for (const auto& [stack, sum] : sums) {
    if (sum == 0) continue;
    exported.bytes.append(stack).append(" ").append(FormatDecimal(sum, profile.type.scale)) += '\n';
  }
  if (HasTwoColumns(exported.bytes) || IsLog(exported.bytes)) {
    exported.bytes.insert(0, kOneColumnComment);
  }
  return exported;
}

}  // namespace pilotlight
