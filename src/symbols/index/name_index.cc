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
  if (entry_ == nullptr || address < last_address_ || address >= entry_->end) {
    entry_ = FindContaining(entries_, address);
    if (entry_ == nullptr) return lines;
    body_.Start(BytesFrom(bodies_, entry_->body));
  }
  last_address_ = address;
  const FunctionBody::Row* row = body_.AdvanceTo(address);
  if (row == nullptr) {
    lines.emplace_back(Text(entry_->name));
    if (entry_->body == kShowOffset) {
      lines[0].function += fmt::format("+{:#x}", address - entry_->start);
    }
    return lines;
  }
  FunctionBody::Row place = *row;
  std::size_t depth = 0;
  for (std::uint32_t scope = place.scope; scope != 0; scope = body_.scope(scope).parent) ++depth;
  lines.reserve(std::min(depth + 1, kDeepestInlining));
  for (std::size_t level = depth + 1; level-- > 0;) {
    const FunctionBody::Scope& scope = body_.scope(place.scope);
    if (level < kDeepestInlining) {
      lines.emplace_back(Text(scope.name), Text(place.file), place.line, scope.start_line);
    }
    place = {.scope = scope.parent, .file = scope.call_file, .line = scope.call_line};
  }
  std::ranges::reverse(lines);
  return lines;
}

void NameIndex::BodyCursor::Start(std::string_view body) {
  ByteReader reader(body);
  scopes_.resize(reader.Count());
  for (std::size_t index = 0; FunctionBody::Scope & scope : scopes_) {
    scope.name = reader.Varint();
    scope.start_line = reader.Varint();
    if (index++ == 0) continue;
    scope.parent = reader.Below(index - 1);
    scope.call_file = reader.Varint();
    scope.call_line = reader.Varint();
  }
  rows_left_ = scopes_.empty() ? 0 : reader.Count();
  unread_ = reader;
  row_.reset();
}

const FunctionBody::Row* NameIndex::BodyCursor::AdvanceTo(std::uint64_t address) {
  FunctionBody::Row next = row_.value_or(FunctionBody::Row());
  for (ByteReader reader = unread_; rows_left_ > 0; --rows_left_) {
    const std::uint64_t step = reader.Varint();
    next.address += step >> 1;
    if (next.address > address) break;
    next.line += static_cast<std::uint32_t>(ReadSleb128(reader));
    if ((step & 1) != 0) {
      next.scope = reader.Below(scopes_.size());
      next.file = reader.Varint();
    }
    if (!reader.ok()) return nullptr;
    row_ = next;
    unread_ = reader;
  }
  return row_ ? &*row_ : nullptr;
}

std::string NameIndex::Text(TextRef text) const {
  return std::string(CStringAt(BytesFrom(strings_, text).substr(0, kLongestText), 0));
}

}  // namespace pilotlight::symbols
