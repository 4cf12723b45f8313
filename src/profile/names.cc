#include "profile/names.h"

namespace pilotlight {

void NameTable::Add(const Names& names) {
  if (names.file_id.empty()) return;
  for (const NamedAddress& named : names.addresses) {
    if (!named.lines.empty()) binaries_[names.file_id][named.address] = named.lines;
  }
}

const std::vector<LineText>* NameTable::Find(std::string_view file_id,
                                             std::uint64_t address) const {
  const auto binary = binaries_.find(file_id);
  if (binary == binaries_.end()) return nullptr;
  const auto found = binary->second.find(address);
  return found == binary->second.end() ? nullptr : &found->second;
}

std::vector<Line> AddLines(Dictionary& dictionary, std::span<const LineText> lines) {
  std::vector<Line> added;
  added.reserve(lines.size());
  for (const LineText& text : lines) {
    added.push_back({dictionary.AddString(text.function), dictionary.AddString(text.file),
                     text.line, text.start_line, !added.empty()});
  }
  return added;
}

}  // namespace pilotlight
