#include "symbols/index/name_index.h"

#include <fmt/core.h>

#include "symbols/address_range.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

// What one address can make its reader allocate is bounded by these.
constexpr std::size_t kDeepestInlining = 256;
constexpr std::size_t kLongestText = 8192;

}  // namespace

NameIndex::NameIndex(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto header = reader.Fixed<Header>();
  const std::string_view entries = reader.Take(header.entry_count * sizeof(Entry));
  entries_ = {reinterpret_cast<const Entry*>(entries.data()), entries.size() / sizeof(Entry)};
  bodies_ = reader.Take(header.body_bytes);
  strings_ = reader.rest();
}

std::vector<LineText> NameIndex::Find(std::uint64_t address) {
  std::vector<LineText> lines;
  const Entry* entry = FindContaining(entries_, address);
  if (entry == nullptr) return lines;
  if (entry->body != decoded_offset_) Decode(entry->body);
  const auto after =
      std::ranges::upper_bound(decoded_.rows, address, {}, &FunctionBody::Row::address);
  if (after == decoded_.rows.begin()) {
    lines.emplace_back(Text(entry->name));
    if (entry->body == kShowOffset)
      lines[0].function += fmt::format("+{:#x}", address - entry->start);
    return lines;
  }
  FunctionBody::Row place = *std::prev(after);
  std::size_t depth = 0;
  for (std::uint32_t scope = place.scope; scope != 0; scope = decoded_.scopes[scope].parent)
    ++depth;
  lines.resize(std::min(depth + 1, kDeepestInlining));
  for (std::size_t level = depth + 1; level-- > 0;) {
    const FunctionBody::Scope& scope = decoded_.scopes[place.scope];
    if (level < lines.size())
      lines[level] = {Text(scope.name), Text(place.file), place.line, scope.start_line};
    place = {.scope = scope.parent, .file = scope.call_file, .line = scope.call_line};
  }
  return lines;
}

void NameIndex::Decode(std::uint32_t offset) {
  decoded_offset_ = offset;
  ByteReader reader(BytesFrom(bodies_, offset));
  decoded_.scopes.resize(reader.Count());
  for (std::size_t index = 0; FunctionBody::Scope & scope : decoded_.scopes) {
    scope.name = reader.Varint();
    scope.start_line = reader.Varint();
    if (index++ == 0) continue;
    scope.parent = reader.Below(index - 1);
    scope.call_file = reader.Varint();
    scope.call_line = reader.Varint();
  }
  decoded_.rows.resize(decoded_.scopes.empty() ? 0 : reader.Count());
  for (FunctionBody::Row last; FunctionBody::Row & row : decoded_.rows) {
    const std::uint64_t step = reader.Varint();
    last.address += step >> 1;
    last.line += ReadSleb128(reader);
    if ((step & 1) != 0) {
      last.scope = reader.Below(decoded_.scopes.size());
      last.file = reader.Varint();
    }
    row = last;
  }
  if (!reader.ok()) decoded_.rows.clear();
}

std::string NameIndex::Text(TextRef text) const {
  return std::string(CStringAt(BytesFrom(strings_, text).substr(0, kLongestText), 0));
}

}  // namespace pilotlight::symbols
