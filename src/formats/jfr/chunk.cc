#include "formats/jfr/chunk.h"

#include <algorithm>
#include <bit>

namespace pilotlight::jfr {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeaderBytes = 68;
constexpr std::uint64_t kMetadataEvent = 0;
constexpr std::uint64_t kConstantsEvent = 1;
constexpr std::size_t kBytesPerEntry = 80;
constexpr std::int64_t kStepsPerByte = 64;

template <class Integer>
Integer BigEndian(ByteReader& bytes) {
  return std::byteswap(bytes.Fixed<Integer>());
}

std::unexpected<Error> Corrupt(std::string_view part) {
  return Fail(ErrorCode::kBadData, "the JFR {} is corrupt; copy the file again", part);
}

// Removes an event from the start of `bytes`, and returns its type and its body.
std::optional<std::pair<std::uint64_t, std::string_view>> TakeEvent(std::string_view& bytes) {
  ByteReader prefix(bytes);
  const std::uint64_t size = ReadVarint(prefix);
  const std::uint64_t type = ReadVarint(prefix);
  const std::size_t used = bytes.size() - prefix.rest().size();
  if (!prefix.ok() || size < used || size > bytes.size()) return std::nullopt;
  const std::string_view body = bytes.substr(used, size - used);
  bytes.remove_prefix(size);
  return std::pair(type, body);
}

}  // namespace

const Class::Field* Object::FindField(std::string_view name) const {
  if (type == nullptr) return nullptr;
  const auto found = std::ranges::find(type->fields, name, &Class::Field::name);
  return found == type->fields.end() ? nullptr : &*found;
}

std::uint64_t Object::Integer(std::string_view name) const {
  const Class::Field* field = FindField(name);
  return field == nullptr ? 0 : slots[field - type->fields.data()].integer;
}

Result<std::unique_ptr<Chunk>> Chunk::Take(std::string_view& bytes, Importer& importer) {
  ByteReader header(bytes);
  const bool has_magic = header.Take(4) == "FLR\0"sv;
  const auto major = BigEndian<std::uint16_t>(header);
  header.Take(2);
  const auto size = BigEndian<std::uint64_t>(header);
  header.Take(8);  // Where the last constants are; every event is visited anyway.
  const auto metadata_offset = BigEndian<std::uint64_t>(header);
  auto chunk = std::make_unique<Chunk>();
  chunk->start_ = TimeOfDay(BigEndian<std::uint64_t>(header));
  chunk->length_ = BoundedDuration(BigEndian<std::uint64_t>(header));
  chunk->start_ticks_ = BigEndian<std::uint64_t>(header);
  chunk->ticks_per_second_ = std::max<std::uint64_t>(BigEndian<std::uint64_t>(header), 1);
  if (header.ok() && !has_magic) return Corrupt("header");
  if (header.ok() && major != 1 && major != 2) {
    return Fail(ErrorCode::kBadData, "it is JFR of version {}; record with JDK 11 or later", major);
  }
  if (!header.ok() || size > bytes.size() || size < kHeaderBytes ||
      metadata_offset < kHeaderBytes || metadata_offset >= size) {
    return Fail(ErrorCode::kBadData,
                "the JFR data is truncated, or still being written; stop or dump the recording, "
                "and copy it again");
  }

  chunk->steps_left_ = kStepsPerByte * static_cast<std::int64_t>(size);
  std::string_view from_metadata = bytes.substr(metadata_offset, size - metadata_offset);
  const auto metadata = TakeEvent(from_metadata);
  if (!metadata || metadata->first != kMetadataEvent) return Corrupt("metadata");
  RETURN_IF_ERROR(ReadMetadata(metadata->second, chunk->classes_, importer));
  RETURN_IF_ERROR(chunk->ReadEvents(bytes.substr(kHeaderBytes, size - kHeaderBytes), importer));
  bytes.remove_prefix(size);
  return chunk;
}

Result<> Chunk::ReadEvents(std::string_view bytes, Importer& importer) {
  while (!bytes.empty()) {
    const auto event = TakeEvent(bytes);
    if (!event) return Corrupt("list of events");
    if (event->first == kConstantsEvent) {
      RETURN_IF_ERROR(ReadConstants(event->second, importer));
    } else if (event->first != kMetadataEvent) {
      RETURN_IF_ERROR(importer.Charge(sizeof(Event)));
      events_.push_back({FindClass(event->first), event->second});
    }
  }
  return {};
}

Result<> Chunk::ReadConstants(std::string_view body, Importer& importer) {
  constexpr int kLeadingFields = 3;  // Start, duration, and the distance to the previous constants.
  ByteReader bytes(body);
  for (int i = 0; i < kLeadingFields; ++i) ReadVarint(bytes);
  bytes.Take(1);  // Why they were written.
  for (std::uint64_t pools = ReadVarint(bytes); pools > 0 && bytes.ok(); --pools) {
    const Class* type = FindClass(ReadVarint(bytes));
    if (type == nullptr) bytes.Invalidate();
    for (std::uint64_t left = ReadVarint(bytes); left > 0 && bytes.ok(); --left) {
      RETURN_IF_ERROR(importer.Charge(kBytesPerEntry));
      const std::uint64_t key = ReadVarint(bytes);
      const std::string_view value = bytes.rest();
      SkipValue(*type, false, bytes, 0);
      if (bytes.ok()) constants_.emplace(std::pair(type->id, key), value);
    }
  }
  if (!bytes.ok()) importer.Repair("some of its constants are malformed, so names may be missing");
  return {};
}

Duration Chunk::TicksToDuration(Int128 ticks) const {
  return BoundedDuration(ticks * 1'000'000'000 / ticks_per_second_);
}

// An event that began before the chunk did is put at the chunk's start. One far beyond its end
// was stamped by another clock.
Time Chunk::TicksToTime(std::uint64_t ticks) const {
  const Duration offset = TicksToDuration(Int128{ticks} - start_ticks_);
  return start_.value_or(Time()) + (offset > length_ + 1min ? length_ : offset);
}

const Class* Chunk::FindClass(std::uint64_t id) const {
  const auto found = classes_.find(id);
  return found == classes_.end() ? nullptr : &found->second;
}

// Returns the value if it is a number or a key.
std::uint64_t Chunk::SkipValue(const Class& type, bool pooled, ByteReader& bytes, int depth) {
  constexpr int kDeepest = 16;
  if (--steps_left_ <= 0 || depth > kDeepest) bytes.Invalidate();
  if (!bytes.ok()) return 0;
  switch (pooled ? Class::Shape::kVarint : type.shape) {
    case Class::Shape::kVarint:
      return ReadVarint(bytes);
    case Class::Shape::kByte:
      return bytes.Fixed<std::uint8_t>();
    case Class::Shape::kFloat:
      bytes.Take(sizeof(float));
      break;
    case Class::Shape::kDouble:
      bytes.Take(sizeof(double));
      break;
    case Class::Shape::kString:
      steps_left_ -= std::ssize(ReadString(bytes).text) / 16;
      break;
    case Class::Shape::kStruct:
      for (const Class::Field& field : type.fields) DecodeField(field, bytes, depth + 1);
  }
  return 0;
}

Object::Slot Chunk::DecodeField(const Class::Field& field, ByteReader& bytes, int depth) {
  if (!field.is_array) {
    const std::string_view value = bytes.rest();
    return {SkipValue(*field.type, field.pooled, bytes, depth), value};
  }
  --steps_left_;
  const std::uint64_t count = ReadVarint(bytes);
  const std::string_view items = bytes.rest();
  for (std::uint64_t i = 0; i < count && bytes.ok(); ++i) {
    SkipValue(*field.type, field.pooled, bytes, depth);
  }
  return {count, items};
}

Object Chunk::DecodeObject(const Class& type, ByteReader& bytes) {
  if (exhausted()) return {};
  Object object{&type};
  object.slots.reserve(type.fields.size());
  for (const Class::Field& field : type.fields)
    object.slots.push_back(DecodeField(field, bytes, 0));
  return bytes.ok() ? object : Object();
}

Object Chunk::Decode(const Event& event) {
  ByteReader bytes(event.body);
  return event.type == nullptr ? Object() : DecodeObject(*event.type, bytes);
}

std::string_view Chunk::Constant(const Class& type, std::uint64_t key) const {
  const auto found = constants_.find({type.id, key});
  return found == constants_.end() ? std::string_view() : found->second;
}

Object Chunk::Follow(const Object& object, std::string_view name) {
  const Class::Field* field = object.FindField(name);
  if (field == nullptr || field->is_array) return {};
  const Object::Slot& slot = object.slots[field - object.type->fields.data()];
  ByteReader bytes(field->pooled ? Constant(*field->type, slot.integer) : slot.bytes);
  return DecodeObject(*field->type, bytes);
}

std::vector<Object> Chunk::Items(const Object& object, std::string_view name, std::size_t limit) {
  const Class::Field* field = object.FindField(name);
  if (field == nullptr || !field->is_array || field->pooled) return {};
  const Object::Slot& slot = object.slots[field - object.type->fields.data()];
  std::vector<Object> items(std::min<std::uint64_t>(slot.integer, limit));
  ByteReader bytes(slot.bytes);
  for (Object& item : items) item = DecodeObject(*field->type, bytes);
  return items;
}

std::string Chunk::DecodeString(const Class& type, std::string_view value) {
  if (exhausted()) return {};
  ByteReader bytes(value);
  StringValue read = ReadString(bytes);
  if (read.key) {
    ByteReader pooled(Constant(type, *read.key));
    read = ReadString(pooled);
  }
  steps_left_ -= std::ssize(read.text) / 16;
  return std::move(read.text);
}

std::string Chunk::Text(const Object& object, std::string_view name) {
  const Class::Field* field = object.FindField(name);
  if (field == nullptr || field->is_array) return {};
  const Object::Slot& slot = object.slots[field - object.type->fields.data()];
  const std::string_view value = field->pooled ? Constant(*field->type, slot.integer) : slot.bytes;
  const Class* type = field->type;
  if (type->fields.size() == 1 && !type->fields[0].pooled) type = type->fields[0].type;
  return type->shape == Class::Shape::kString ? DecodeString(*type, value) : "";
}

}  // namespace pilotlight::jfr
