#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/int128.h"
#include "base/time.h"

namespace pilotlight {

// Writes compact JSON front to back. It is our own because sums need more than 64 bits, and names
// may be invalid UTF-8, which is repaired. '<' is escaped, so the text is safe inside HTML.
//
//   json.BeginObject().Field("type", "cpu").Key("rows").BeginArray().EndArray().EndObject();
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view name);

  JsonWriter& Write(std::nullptr_t) { return Raw("null"); }
  JsonWriter& Write(std::string_view text);
  JsonWriter& Write(const char* text) { return Write(std::string_view(text)); }
  JsonWriter& Write(double number);  // Null unless finite.
  JsonWriter& Write(Time time) { return Write(FormatRfc3339(time)); }
  template <std::integral Integer>
  JsonWriter& Write(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return Raw(number ? "true" : "false");
    return WriteDecimal(number, 0);
  }
  template <class T>
  JsonWriter& Write(const std::optional<T>& value) {
    return value ? Write(*value) : Write(nullptr);
  }
  // number / 10^scale, exactly.
  JsonWriter& WriteDecimal(Int128 number, int scale);
  // A value that is JSON already.
  JsonWriter& Raw(std::string_view json);

  template <class T>
  JsonWriter& Field(std::string_view name, const T& value) {
    return Key(name).Write(value);
  }

  template <class Range>
  JsonWriter& WriteArray(const Range& values) {
    BeginArray();
    for (const auto& value : values) Write(value);
    return EndArray();
  }

  std::string Take() { return std::move(text_); }

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  std::string text_;
  bool after_value_ = false;
};

}  // namespace pilotlight
