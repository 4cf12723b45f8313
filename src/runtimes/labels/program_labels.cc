#include "runtimes/labels/program_labels.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "profile/labels.h"

namespace pilotlight {
namespace {

constexpr auto kReservedNames = std::to_array<std::string_view>(
    {labels::kService, labels::kExe, labels::kHost, labels::kContainer, labels::kVersion,
     labels::kRevision, labels::kBuildId, labels::kPid, labels::kTid, labels::kThread,
     labels::kSource, "wait", "state", "lock", "op"});

std::string LabelNameOf(std::string_view key) {
  std::string name(key);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '_');
  // Pyroscope's clients give a meaning to names such as __name__.
  const bool is_reserved =
      name.starts_with("__") || std::ranges::find(kReservedNames, name) != kReservedNames.end();
  return is_reserved ? "exported_" + name : name;
}

}  // namespace

void ProgramLabels::Add(std::string_view key, std::string_view value, ManagedStack& to) {
  if (key.empty() || value.empty()) return;
  std::string name = LabelNameOf(key);
  if (names_.size() < kMaxNames) names_.insert(name);
  if (names_.contains(name)) to.labels.emplace_back(std::move(name), Printable(value));
}

}  // namespace pilotlight
