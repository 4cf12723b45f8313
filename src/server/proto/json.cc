#include "server/proto/json.h"

#include <simdjson.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/base64.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace pilotlight::proto {
namespace {

using simdjson::dom::element;

std::string CamelCase(std::string_view name) {
  std::string camel(TakeUntil(name, '_'));
  for (const std::string_view word : SplitText(name, '_')) {
    camel += static_cast<char>(std::toupper(word.front()));
    camel += word.substr(1);
  }
  return camel;
}

template <class T>
std::optional<T> As(element value) {
  T typed{};
  return value.get(typed) == simdjson::SUCCESS ? std::optional(typed) : std::nullopt;
}

std::optional<double> ToDouble(element value) {
  const auto text = As<std::string_view>(value);
  return text ? ParseNumber<double>(*text) : As<double>(value);
}

std::optional<std::int64_t> ToInteger(const Field& field, element value) {
  if (field.type == Type::kBool) return As<bool>(value);
  if (const auto number = As<std::int64_t>(value)) return number;
  if (const auto text = As<std::string_view>(value)) {
    const auto named = std::ranges::find(field.enum_names, *text);
    if (named != field.enum_names.end()) return named - field.enum_names.begin();
    if (const auto number = ParseNumber<std::int64_t>(*text)) return number;
  }
  const auto real = ToDouble(value);  // Such as 1e3.
  if (!real || *real != std::trunc(*real) || std::abs(*real) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

Result<std::string> ReadObject(Schema schema, element object);

Result<> ReadValue(const Field& field, element value, Builder& message) {
  const auto text = As<std::string_view>(value);
  if (field.type == Type::kMessage && value.is_object()) {
    ASSIGN_OR_RETURN(const std::string child, ReadObject(field.message(), value));
    message.Text(field.name, child);
  } else if (field.type == Type::kString && text) {
    message.Text(field.name, *text);
  } else if (field.type == Type::kBytes && text) {
    const auto bytes = DecodeBase64(*text);
    if (!bytes) return Fail(ErrorCode::kUsage, "field '{}' is not in base64", field.name);
    message.Text(field.name, *bytes);
  } else if (field.type == Type::kDouble && ToDouble(value)) {
    message.Double(field.name, *ToDouble(value));
  } else if (field.type != Type::kDouble && !field.is_delimited() && ToInteger(field, value)) {
    message.Integer(field.name, *ToInteger(field, value));
  } else {
    return Fail(ErrorCode::kUsage, "field '{}' has a value that it cannot hold", field.name);
  }
  return {};
}

Result<std::string> ReadObject(Schema schema, element object) {
  Builder message(schema);
  for (const Field& field : schema) {
    element value;
    const bool found = object[CamelCase(field.name)].get(value) == simdjson::SUCCESS ||
                       object[field.name].get(value) == simdjson::SUCCESS;
    if (!found || value.is_null()) continue;
    if (!field.repeated) {
      RETURN_IF_ERROR(ReadValue(field, value, message));
      continue;
    }
    const auto list = As<simdjson::dom::array>(value);
    if (!list) return Fail(ErrorCode::kUsage, "field '{}' must be a list", field.name);
    for (const element item : *list) RETURN_IF_ERROR(ReadValue(field, item, message));
  }
  return message.Take();
}

void WriteObject(JsonWriter& out, const Message& message);

void WriteInteger(JsonWriter& out, const Field& field, std::int64_t value) {
  const auto magnitude = static_cast<std::uint64_t>(value);
  if (field.type == Type::kBool) {
    out.Write(value != 0);
  } else if (field.type == Type::kInt32) {
    out.Write(value);
  } else if (magnitude < field.enum_names.size()) {
    out.Write(field.enum_names[magnitude]);
  } else {
    out.Write(field.type == Type::kUint64 ? std::to_string(magnitude) : std::to_string(value));
  }
}

void WriteValues(JsonWriter& out, const Message& message, const Field& field) {
  if (field.type == Type::kMessage) {
    for (const Message& child : message.Children(field.name)) WriteObject(out, child);
  } else if (field.type == Type::kString) {
    for (const std::string_view text : message.Texts(field.name)) out.Write(text);
  } else if (field.type == Type::kBytes) {
    for (const std::string_view bytes : message.Texts(field.name)) out.Write(EncodeBase64(bytes));
  } else if (field.type == Type::kDouble) {
    for (const double value : message.Doubles(field.name)) out.Write(value);
  } else {
    for (const std::int64_t value : message.Integers(field.name)) WriteInteger(out, field, value);
  }
}

void WriteObject(JsonWriter& out, const Message& message) {
  out.BeginObject();
  for (const Field& field : message.schema()) {
    if (!message.Has(field.name)) continue;
    out.Key(CamelCase(field.name));
    if (field.repeated) out.BeginArray();
    WriteValues(out, message, field);
    if (field.repeated) out.EndArray();
  }
  out.EndObject();
}

}  // namespace

Result<std::string> FromJson(Schema schema, std::string_view text) {
  // Each value costs dozens of bytes once parsed, so they are counted first.
  const auto starts_value = [](char letter) {
    return letter == ',' || letter == '[' || letter == '{';
  };
  if (std::cmp_greater(std::ranges::count_if(text, starts_value), Message::kMaxFields)) {
    return Fail(ErrorCode::kTooLarge, "the message is past the limit of {} fields",
                FormatCount(Message::kMaxFields));
  }
  simdjson::dom::parser parser;
  element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS || !root.is_object()) {
    return Fail(ErrorCode::kUsage, "the message is not a valid JSON object");
  }
  return ReadObject(schema, root);
}

std::string ToJson(const Message& message) {
  JsonWriter out;
  WriteObject(out, message);
  return out.Take();
}

}  // namespace pilotlight::proto
