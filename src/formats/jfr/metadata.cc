#include "formats/jfr/metadata.h"

#include <algorithm>

#include "base/text.h"
#include "formats/text/lines.h"

namespace pilotlight::jfr {
namespace {

enum Encoding { kNull, kEmpty, kPooled, kUtf8, kUtf16, kLatin1 };

Class::Shape ShapeOf(std::string_view name) {
  using enum Class::Shape;
  if (name == "boolean" || name == "byte") return kByte;
  if (name == "char" || name == "short" || name == "int" || name == "long") return kVarint;
  if (name == "float") return kFloat;
  if (name == "double") return kDouble;
  return name == "java.lang.String" ? kString : kStruct;
}

// The metadata is a tree of elements, like XML, whose names and values are in a table of strings.
class TreeReader {
 public:
  TreeReader(std::string_view body, Classes& classes, Importer& importer)
      : bytes_(body), classes_(classes), importer_(importer) {}

  Result<> Read() {
    constexpr int kLeadingFields = 3;  // Start, duration and id.
    for (int i = 0; i < kLeadingFields; ++i) ReadVarint(bytes_);
    for (std::uint64_t left = ReadVarint(bytes_); left > 0 && bytes_.ok(); --left) {
      RETURN_IF_ERROR(importer_.Charge(sizeof(std::string)));
      strings_.push_back(ReadString(bytes_).text);
    }
    RETURN_IF_ERROR(ReadElement(nullptr, 0));
    if (!bytes_.ok()) return Fail(ErrorCode::kBadData, "the JFR metadata is corrupt");
    return {};
  }

 private:
  std::string_view NextString() {
    const std::uint64_t index = ReadVarint(bytes_);
    if (index < strings_.size()) return strings_[index];
    bytes_.Invalidate();
    return {};
  }

  Class& ClassWithId(std::string_view id) {
    const std::uint64_t number = ParseNumber<std::uint64_t>(id).value_or(UINT64_MAX);
    Class& found = classes_[number];
    found.id = number;
    return found;
  }

  Result<> ReadElement(Class* parent, int depth) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) bytes_.Invalidate();
    const std::string_view tag = NextString();
    std::map<std::string_view, std::string_view> attributes;
    for (std::uint64_t left = ReadVarint(bytes_); left > 0 && bytes_.ok(); --left) {
      const std::string_view key = NextString();
      attributes[key] = NextString();
    }
    Class* declared = nullptr;
    if (tag == "class") {
      RETURN_IF_ERROR(importer_.Charge(2 * sizeof(Class) + attributes["name"].size()));
      declared = &ClassWithId(attributes["id"]);
      *declared = {declared->id, std::string(attributes["name"]), ShapeOf(attributes["name"])};
    } else if (tag == "field" && parent != nullptr) {
      RETURN_IF_ERROR(importer_.Charge(2 * sizeof(Class) + attributes["name"].size()));
      parent->fields.push_back({std::string(attributes["name"]), &ClassWithId(attributes["class"]),
                                attributes["constantPool"] == "true",
                                attributes["dimension"] == "1"});
    }
    for (std::uint64_t left = ReadVarint(bytes_); left > 0 && bytes_.ok(); --left) {
      RETURN_IF_ERROR(ReadElement(declared, depth + 1));
    }
    return {};
  }

  ByteReader bytes_;
  Classes& classes_;
  Importer& importer_;
  std::vector<std::string> strings_;
};

}  // namespace

std::uint64_t ReadVarint(ByteReader& bytes) {
  constexpr int kLastShift = 56;
  std::uint64_t value = 0;
  for (int shift = 0; shift < kLastShift; shift += 7) {
    const std::uint64_t byte = bytes.Fixed<std::uint8_t>();
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return value | std::uint64_t{bytes.Fixed<std::uint8_t>()} << kLastShift;
}

StringValue ReadString(ByteReader& bytes) {
  const auto encoding = bytes.Fixed<std::uint8_t>();
  if (encoding == kNull || encoding == kEmpty) return {};
  const std::uint64_t number = ReadVarint(bytes);
  if (encoding == kPooled) return {.key = number};
  if (encoding == kUtf8) return {std::string(bytes.Take(number))};
  if (encoding > kLatin1) bytes.Invalidate();

  std::string wide = "\xff\xfe";  // UTF-16's mark, for DecodeText.
  for (std::uint64_t i = 0; i < number && bytes.ok(); ++i) {
    const std::uint64_t unit =
        encoding == kLatin1 ? bytes.Fixed<std::uint8_t>() : ReadVarint(bytes);
    wide += static_cast<char>(unit);
    wide += static_cast<char>(unit >> 8);
  }
  std::string storage;
  return {std::string(DecodeText(wide, storage))};
}

Result<> ReadMetadata(std::string_view body, Classes& classes, Importer& importer) {
  return TreeReader(body, classes, importer).Read();
}

}  // namespace pilotlight::jfr
