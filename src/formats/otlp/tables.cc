#include "formats/otlp/tables.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "formats/protobuf/fields.h"

namespace pilotlight::otlp {
namespace {

constexpr std::size_t kBytesPerEntry = 64;

std::optional<FrameKind> KindNamed(std::string_view frame_type) {
  if (frame_type.empty()) return std::nullopt;
  if (frame_type == "kernel") return FrameKind::kKernel;
  const bool native = frame_type == "native" || frame_type == "go" || frame_type == "rust";
  return native ? FrameKind::kNative : FrameKind::kManaged;
}

std::string IdInHex(std::string_view id) {
  return id.find_first_not_of('\0') == std::string_view::npos ? "" : ToHex(id);
}

}  // namespace

Result<> Tables::Add(std::string_view dictionary) {
  FieldReader field(dictionary);
  while (field.Next()) {
    if (field.number() >= entries_.size()) continue;
    RETURN_IF_ERROR(importer_.Charge(kBytesPerEntry));
    entries_[field.number()].push_back(field.Bytes());
  }
  if (!field.ok()) return Fail(ErrorCode::kBadData, "the OTLP dictionary is malformed");
  return {};
}

std::string_view Tables::Entry(int table, std::uint64_t index) {
  if (index < size(table)) return entries_[table][index];
  if (index != 0) importer_.Repair("it refers to an entry that is not in the dictionary");
  return {};
}

template <class Parsed>
Parsed Tables::Resolve(int table, std::uint64_t index, std::vector<std::optional<Parsed>>& known,
                       Parsed (Tables::*read)(std::string_view)) {
  if (index >= size(table)) return (this->*read)(Entry(table, index));
  known.resize(size(table));
  if (!known[index]) known[index] = (this->*read)(Entry(table, index));
  return *known[index];
}

StackId Tables::Stack(std::uint64_t index) {
  return Resolve(table::kStacks, index, stacks_, &Tables::ReadStack);
}

StackId Tables::ReadStack(std::string_view record) {
  const std::vector<std::uint64_t> indices = VarintsField(record, stack::kLocations);
  if (!importer_.CheckDepth(indices.size())) return {};
  std::vector<FrameId> frames(indices.size());
  std::ranges::transform(indices, frames.rbegin(), [this](std::uint64_t index) {
    return Resolve(table::kLocations, index, frames_, &Tables::ReadLocation);
  });
  return importer_.AddStack(frames);
}

FrameId Tables::ReadLocation(std::string_view record) {
  ForeignLocation read{
      .mapping = Resolve(table::kMappings, IntegerField(record, location::kMapping), mappings_,
                         &Tables::ReadMapping),
      .address = IntegerField(record, location::kAddress),
      .kind = KindNamed(FindAttribute(record, location::kAttributes, kFrameTypeKey))};
  // An interpreter's "address" is a number of its own.
  if (read.kind == FrameKind::kManaged) read.address = 0;
  for (FieldReader field(record); field.Next() && importer_.CheckDepth(read.lines.size());) {
    if (field.number() != location::kLines) continue;
    const std::string_view place = field.Bytes();
    Line& added =
        read.lines.emplace_back(Resolve(table::kFunctions, IntegerField(place, line::kFunction),
                                        functions_, &Tables::ReadFunction));
    added.line = LineNumber(static_cast<std::int64_t>(IntegerField(place, line::kNumber)));
  }
  return AddLocation(importer_, std::move(read));
}

ForeignMapping Tables::ReadMapping(std::string_view record) {
  return {importer_.AddBinary(FindAttribute(record, mapping::kAttributes, kBuildIdKey),
                              String(IntegerField(record, mapping::kPath))),
          IntegerField(record, mapping::kStart), IntegerField(record, mapping::kOffset)};
}

Line Tables::ReadFunction(std::string_view record) {
  std::string_view name = String(IntegerField(record, function::kName));
  if (name.empty()) name = String(IntegerField(record, function::kSystemName));
  return {.function = importer_.AddText(name),
          .file = importer_.AddText(String(IntegerField(record, function::kFile))),
          .start_line =
              LineNumber(static_cast<std::int64_t>(IntegerField(record, function::kStartLine)))};
}

std::string Tables::FindAttribute(std::string_view record, int field_number, std::string_view key) {
  for (const std::uint64_t index : VarintsField(record, field_number)) {
    const std::string_view entry = Entry(table::kAttributes, index);
    if (String(IntegerField(entry, attribute::kKey)) == key) return AttributeAt(index).value;
  }
  return {};
}

Attribute Tables::AttributeAt(std::uint64_t index) {
  const std::string_view record = Entry(table::kAttributes, index);
  return {String(IntegerField(record, attribute::kKey)),
          ReadValue(BytesField(record, attribute::kValue))};
}

Attribute Tables::ReadResourceAttribute(std::string_view record) {
  const std::string_view key = BytesField(record, attribute::kKey);
  return {key.empty() ? String(IntegerField(record, attribute::kKeyIndex)) : key,
          ReadValue(BytesField(record, attribute::kValue))};
}

// Text is cut just past the limit on labels, which then refuses it without a large copy.
std::string Tables::ReadValue(std::string_view record) {
  const std::size_t limit = importer_.options().limits.label_bytes + 1;
  FieldReader field(record);
  if (!field.Next()) return {};
  switch (field.number()) {
    case any_value::kText:
      return std::string(field.Bytes().substr(0, limit));
    case any_value::kTextIndex:
      return std::string(String(field.Integer()).substr(0, limit));
    case any_value::kBool:
      return field.Integer() != 0 ? "true" : "false";
    case any_value::kInteger:
      return std::to_string(field.Signed());
    case any_value::kDouble:
      return fmt::format("{}", std::bit_cast<double>(field.Integer()));
    case any_value::kBytes:
      return ToHex(field.Bytes().substr(0, limit));
    default:
      return {};
  }
}

std::array<Attribute, 2> Tables::Link(std::uint64_t index) {
  const std::string_view record = Entry(table::kLinks, index);
  return {{{kSpanLabel, IdInHex(BytesField(record, link::kSpanId))},
           {kTraceLabel, IdInHex(BytesField(record, link::kTraceId))}}};
}

}  // namespace pilotlight::otlp
