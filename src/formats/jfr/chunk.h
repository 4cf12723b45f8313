#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jfr/metadata.h"

namespace pilotlight::jfr {

// An event, a constant, or a part of one. A missing object has no type, and no fields.
struct Object {
  struct Slot {
    std::uint64_t integer = 0;  // A number, a key into a pool, or the length of an array.
    std::string_view bytes;     // From the value, or an array's first item, to the event's end.
  };

  const Class* type = nullptr;
  std::vector<Slot> slots;  // One per field of the type.

  // Null if there is no such field.
  const Class::Field* FindField(std::string_view name) const;
  // A number or a key; zero if there is no such field.
  std::uint64_t Integer(std::string_view name) const;
};

// A part of a recording that stands alone: its classes, constants and events.
class Chunk {
 public:
  struct Event {
    const Class* type = nullptr;  // Null if the metadata does not have it.
    std::string_view body;
  };

  // Reads the chunk that `bytes` begins with, and removes it from them.
  static Result<std::unique_ptr<Chunk>> Take(std::string_view& bytes, Importer& importer);

  // Unset if the header's time cannot be one of day.
  std::optional<Time> start() const { return start_; }
  Duration length() const { return length_; }
  Duration TicksToDuration(Int128 ticks) const;
  Time TicksToTime(std::uint64_t ticks) const;

  const std::vector<Event>& events() const { return events_; }
  const Class* FindClass(std::uint64_t id) const;

  // A missing object if the event is malformed.
  Object Decode(const Event& event);
  // These give a missing object, no items or no text for a field that is absent or of another kind.
  Object Follow(const Object& object, std::string_view name);
  std::vector<Object> Items(const Object& object, std::string_view name, std::size_t limit);
  // A string, or the one string of a constant such as a symbol.
  std::string Text(const Object& object, std::string_view name);

  // A file that asks for far more decoding than its size allows is corrupt. Check at the end.
  bool exhausted() const { return steps_left_ <= 0; }

 private:
  Result<> ReadEvents(std::string_view bytes, Importer& importer);
  Result<> ReadConstants(std::string_view body, Importer& importer);
  Object DecodeObject(const Class& type, ByteReader& bytes);
  Object::Slot DecodeField(const Class::Field& field, ByteReader& bytes, int depth);
  std::uint64_t SkipValue(const Class& type, bool pooled, ByteReader& bytes, int depth);
  std::string_view Constant(const Class& type, std::uint64_t key) const;
  std::string DecodeString(const Class& type, std::string_view value);

  std::optional<Time> start_;
  Duration length_{};
  std::uint64_t start_ticks_ = 0;
  std::uint64_t ticks_per_second_ = 1;
  Classes classes_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string_view> constants_;  // Class and key.
  std::vector<Event> events_;
  std::int64_t steps_left_ = 0;
};

}  // namespace pilotlight::jfr
