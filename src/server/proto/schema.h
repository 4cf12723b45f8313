#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The layout of protobuf messages, as constant tables. Going by these, and not by generated
// classes, a message is read in place, so its memory stays in proportion to its bytes.
namespace pilotlight::proto {

enum class Type { kBool, kInt32, kInt64, kUint64, kDouble, kEnum, kString, kBytes, kMessage };

struct Field {
  std::uint32_t number;
  std::string_view name;  // As declared: "label_names".
  Type type;
  bool repeated = false;
  const Field* message_fields = nullptr;
  std::size_t message_size = 0;
  std::span<const std::string_view> enum_names;  // By number.

  bool is_delimited() const { return type >= Type::kString; }
  std::span<const Field> message() const { return {message_fields, message_size}; }
};

using Schema = std::span<const Field>;

constexpr Field One(std::uint32_t number, std::string_view name, Type type) {
  return {number, name, type};
}
constexpr Field One(std::uint32_t number, std::string_view name, Schema message) {
  return {number, name, Type::kMessage, false, message.data(), message.size()};
}
constexpr Field Enum(std::uint32_t number, std::string_view name,
                     std::span<const std::string_view> names) {
  return {number, name, Type::kEnum, false, nullptr, 0, names};
}
template <class Kind>
constexpr Field Many(std::uint32_t number, std::string_view name, const Kind& kind) {
  Field field = One(number, name, kind);
  field.repeated = true;
  return field;
}

}  // namespace pilotlight::proto
