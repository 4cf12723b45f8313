#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "server/proto/schema.h"

// Protobuf messages by field name. Naming a field that the schema lacks is our own bug, and aborts.
namespace pilotlight::proto {

// Reads from bytes that must outlive it. An absent field is zero or empty.
class Message {
 public:
  static constexpr std::size_t kMaxFields = 1'000'000;

  // Checks the whole message, so that no later call can fail. `max_fields` counts those of all
  // its parts.
  static Result<Message> Parse(Schema schema, std::string_view bytes,
                               std::size_t max_fields = kMaxFields);

  // False too for a name that the schema lacks.
  bool Has(std::string_view name) const;
  std::int64_t Integer(std::string_view name) const;  // Also an enum or a bool.
  double Double(std::string_view name) const;
  std::string_view Text(std::string_view name) const;  // Also bytes.
  Message Child(std::string_view name) const;

  std::vector<std::int64_t> Integers(std::string_view name) const;
  std::vector<double> Doubles(std::string_view name) const;
  std::vector<std::string_view> Texts(std::string_view name) const;
  std::vector<Message> Children(std::string_view name) const;

  Schema schema() const { return schema_; }

 private:
  Message(Schema schema, std::string_view bytes) : schema_(schema), bytes_(bytes) {}

  Schema schema_;
  std::string_view bytes_;
};

// Writes a message. A repeated field is added once for each element.
class Builder {
 public:
  explicit Builder(Schema schema) : schema_(schema) {}

  Builder& Integer(std::string_view name, std::int64_t value);
  Builder& Integers(std::string_view name, std::span<const std::int64_t> values);
  Builder& Double(std::string_view name, double value);
  // Invalid UTF-8 in a string is repaired, since clients refuse the whole message for it.
  Builder& Text(std::string_view name, std::string_view text);

  // Adds the message that `fill` writes into the Builder it is given.
  template <class Fill>
  Builder& Child(std::string_view name, Fill fill) {
    Builder child(FieldNamed(name).message());
    fill(child);
    return Text(name, child.bytes_);
  }

  std::string Take() { return std::move(bytes_); }

 private:
  const Field& FieldNamed(std::string_view name) const;

  Schema schema_;
  std::string bytes_;
};

}  // namespace pilotlight::proto
