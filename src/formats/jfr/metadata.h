#pragma once

// A chunk describes its own events and constants, as classes with fields.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "formats/importer.h"

namespace pilotlight::jfr {

// As LEB128, but a ninth byte is the last and has eight bits.
std::uint64_t ReadVarint(ByteReader& bytes);

// A string is written in place, in one of several encodings, or is a key into the pool of strings.
struct StringValue {
  std::string text;
  std::optional<std::uint64_t> key;
};
StringValue ReadString(ByteReader& bytes);

struct Class {
  enum class Shape { kStruct, kByte, kVarint, kFloat, kDouble, kString };
  struct Field {
    std::string name;
    const Class* type = nullptr;
    bool pooled = false;  // The value is a key into the type's pool of constants.
    bool is_array = false;
  };

  std::uint64_t id = 0;
  std::string name;
  Shape shape = Shape::kStruct;
  std::vector<Field> fields;
};

using Classes = std::map<std::uint64_t, Class>;  // By id. They point to each other.

// Reads the body of a metadata event.
Result<> ReadMetadata(std::string_view body, Classes& classes, Importer& importer);

}  // namespace pilotlight::jfr
