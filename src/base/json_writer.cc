#include "base/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace pilotlight {

JsonWriter& JsonWriter::Raw(std::string_view json) {
  if (after_value_) text_ += ',';
  text_ += json;
  after_value_ = true;
  return *this;
}

JsonWriter& JsonWriter::Open(char bracket) {
  Raw({&bracket, 1});
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  text_ += bracket;
  after_value_ = true;
  return *this;
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  Write(name);
  text_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::Write(std::string_view text) {
  if (!IsValidUtf8(text)) return Write(RepairUtf8(text));
  Raw("\"");
  for (const unsigned char byte : text) {
    if (byte == '"' || byte == '\\') text_ += '\\';
    if (byte < 0x20 || byte == 0x7f || byte == '<') {
      text_ += fmt::format("\\u{:04x}", byte);
    } else {
      text_ += static_cast<char>(byte);
    }
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::Write(double number) {
  return std::isfinite(number) ? Raw(fmt::format("{}", number)) : Write(nullptr);
}

JsonWriter& JsonWriter::WriteDecimal(Int128 number, int scale) {
  const auto narrow = static_cast<std::int64_t>(number);
  if (scale != 0 || narrow != number) return Raw(FormatDecimal(number, scale));
  std::array<char, 20> digits;
  return Raw({digits.data(), std::to_chars(digits.begin(), digits.end(), narrow).ptr});
}

}  // namespace pilotlight
