#include "server/proto/message.h"

#include <algorithm>
#include <cassert>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"

namespace pilotlight::proto {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

const Field& Find(Schema schema, std::string_view name) {
  const auto field = std::ranges::find(schema, name, &Field::name);
  assert(field != schema.end());
  return *field;
}

std::string_view TakeBytes(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

bool Fits(const Field& field, pbf_wire_type wire) {
  if (field.is_delimited()) return wire == pbf_wire_type::length_delimited;
  if (field.type == Type::kDouble) return wire == pbf_wire_type::fixed64;
  return wire == pbf_wire_type::varint ||
         (field.repeated && wire == pbf_wire_type::length_delimited);
}

// No schema refers to itself, so the schema bounds the recursion. Throws as protozero does.
Result<> Check(Schema schema, std::string_view bytes, std::size_t& fields_left) {
  for (pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    if (fields_left-- == 0) return Fail(ErrorCode::kTooLarge, "");
    const auto field = std::ranges::find(schema, reader.tag(), &Field::number);
    if (field == schema.end()) {
      reader.skip();
      continue;
    }
    if (!Fits(*field, reader.wire_type())) {
      return Fail(ErrorCode::kUsage, "field '{}' is of the wrong type", field->name);
    } else if (field->type == Type::kMessage) {
      RETURN_IF_ERROR(Check(field->message(), TakeBytes(reader), fields_left));
    } else if (!field->is_delimited() && reader.wire_type() == pbf_wire_type::length_delimited) {
      for ([[maybe_unused]] const std::int64_t value : reader.get_packed_int64()) {
      }
    } else {
      reader.skip();
    }
  }
  return {};
}

}  // namespace

Result<Message> Message::Parse(Schema schema, std::string_view bytes, std::size_t max_fields) {
  Result<> checked;
  try {
    std::size_t fields_left = max_fields;
    checked = Check(schema, bytes, fields_left);
  } catch (const protozero::exception& problem) {
    checked = Fail(ErrorCode::kUsage, "{}", problem.what());
  }
  if (checked) return Message(schema, bytes);
  if (checked.error().code != ErrorCode::kTooLarge) {
    return Fail(checked.error().While("the message is not valid protobuf"));
  }
  return Fail(ErrorCode::kTooLarge, "the message is past the limit of {} fields",
              FormatCount(max_fields));
}

bool Message::Has(std::string_view name) const {
  const auto field = std::ranges::find(schema_, name, &Field::name);
  return field != schema_.end() && pbf_reader(bytes_.data(), bytes_.size()).next(field->number);
}

std::int64_t Message::Integer(std::string_view name) const {
  const std::vector<std::int64_t> values = Integers(name);
  return values.empty() ? 0 : values.back();
}

double Message::Double(std::string_view name) const {
  const std::vector<double> values = Doubles(name);
  return values.empty() ? 0 : values.back();
}

std::string_view Message::Text(std::string_view name) const {
  const std::vector<std::string_view> texts = Texts(name);
  return texts.empty() ? std::string_view() : texts.back();
}

Message Message::Child(std::string_view name) const {
  return {Find(schema_, name).message(), Text(name)};
}

std::vector<std::int64_t> Message::Integers(std::string_view name) const {
  const std::uint32_t number = Find(schema_, name).number;
  std::vector<std::int64_t> values;
  for (pbf_reader reader(bytes_.data(), bytes_.size()); reader.next(number);) {
    if (reader.wire_type() == pbf_wire_type::varint) {
      values.push_back(reader.get_int64());
    } else {
      for (const std::int64_t value : reader.get_packed_int64()) values.push_back(value);
    }
  }
  return values;
}

std::vector<double> Message::Doubles(std::string_view name) const {
  const std::uint32_t number = Find(schema_, name).number;
  std::vector<double> values;
  for (pbf_reader reader(bytes_.data(), bytes_.size()); reader.next(number);) {
    values.push_back(reader.get_double());
  }
  return values;
}

std::vector<std::string_view> Message::Texts(std::string_view name) const {
  const std::uint32_t number = Find(schema_, name).number;
  std::vector<std::string_view> texts;
  for (pbf_reader reader(bytes_.data(), bytes_.size()); reader.next(number);) {
    texts.push_back(TakeBytes(reader));
  }
  return texts;
}

std::vector<Message> Message::Children(std::string_view name) const {
  const Schema schema = Find(schema_, name).message();
  std::vector<Message> children;
  for (const std::string_view bytes : Texts(name)) children.push_back({schema, bytes});
  return children;
}

const Field& Builder::FieldNamed(std::string_view name) const { return Find(schema_, name); }

Builder& Builder::Integer(std::string_view name, std::int64_t value) {
  pbf_writer(bytes_).add_int64(FieldNamed(name).number, value);
  return *this;
}

Builder& Builder::Integers(std::string_view name, std::span<const std::int64_t> values) {
  pbf_writer(bytes_).add_packed_int64(FieldNamed(name).number, values.begin(), values.end());
  return *this;
}

Builder& Builder::Double(std::string_view name, double value) {
  pbf_writer(bytes_).add_double(FieldNamed(name).number, value);
  return *this;
}

Builder& Builder::Text(std::string_view name, std::string_view text) {
  const Field& field = FieldNamed(name);
  if (field.type == Type::kString && !IsValidUtf8(text)) return Text(name, RepairUtf8(text));
  pbf_writer(bytes_).add_bytes(field.number, text.data(), text.size());
  return *this;
}

}  // namespace pilotlight::proto
