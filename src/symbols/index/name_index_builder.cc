#include "symbols/index/name_index_builder.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/hash.h"

namespace pilotlight::symbols {
namespace {

void WriteSleb128(std::int64_t value, ByteWriter& writer) {
  for (; value < -64 || value > 63; value >>= 7) writer.Fixed<std::uint8_t>(value | 0x80);
  writer.Fixed<std::uint8_t>(value & 0x7f);
}

// Most rows take two bytes: they differ from the one before by a few instructions and lines.
void WriteBody(const FunctionBody& body, ByteWriter& writer) {
  writer.Varint(body.scopes.size());
  for (const FunctionBody::Scope& scope : body.scopes) {
    writer.Varint(scope.name);
    writer.Varint(scope.start_line);
    if (&scope == body.scopes.data()) continue;
    writer.Varint(scope.parent);
    writer.Varint(scope.call_file);
    writer.Varint(scope.call_line);
  }
  writer.Varint(body.rows.size());
  for (FunctionBody::Row last; const FunctionBody::Row& row : body.rows) {
    const bool has_moved = row.scope != last.scope || row.file != last.file;
    writer.Varint((row.address - last.address) << 1 | (has_moved ? 1 : 0));
    WriteSleb128(std::int64_t{row.line} - last.line, writer);
    if (has_moved) {
      writer.Varint(row.scope);
      writer.Varint(row.file);
    }
    last = row;
  }
}

}  // namespace

struct NameIndexBuilder::TextsByHash : boost::unordered_flat_map<Hash128, TextRef> {};

NameIndexBuilder::NameIndexBuilder() : known_texts_(std::make_unique<TextsByHash>()) {
  AddText("");
  WriteBody({}, bodies_);
}

NameIndexBuilder::~NameIndexBuilder() = default;

TextRef NameIndexBuilder::AddText(std::string_view text) {
  const auto [known, is_new] = known_texts_->try_emplace(Hash128::Of(text), strings_.size());
  if (is_new) strings_.append(text).push_back('\0');
  return known->second;
}

void NameIndexBuilder::AddName(AddressRange range, std::string_view name) {
  entries_.emplace_back(range.start, range.end, AddText(name), 0);
}

void NameIndexBuilder::AddVariable(AddressRange range, std::string_view name) {
  // Anything larger than a lock is a structure or an array, which may hold several.
  constexpr std::uint64_t kLargestLock = 64;
  AddName(range, name);
  if (range.size() > kLargestLock) entries_.back().body = NameIndex::kShowOffset;
}

void NameIndexBuilder::AddFunction(std::span<const AddressRange> ranges, const FunctionBody& body) {
  for (const AddressRange& range : ranges) {
    entries_.emplace_back(range.start, range.end, body.scopes.front().name, bodies_.bytes().size());
  }
  WriteBody(body, bodies_);
}

std::string NameIndexBuilder::Finish() && {
  const std::vector<NameIndex::Entry> entries = Flatten(std::move(entries_));
  ByteWriter writer;
  writer.Fixed(NameIndex::Header{static_cast<std::uint32_t>(entries.size()),
                                 static_cast<std::uint32_t>(bodies_.bytes().size())});
  for (const NameIndex::Entry& entry : entries) writer.Fixed(entry);
  writer.Append(bodies_.bytes());
  writer.Append(strings_);
  return writer.Take();
}

}  // namespace pilotlight::symbols
