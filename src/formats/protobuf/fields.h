#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace pilotlight {

// Walks over the fields of a protobuf message. A fault, or asking a field for what its wire type
// cannot hold, ends the walk with ok() false. protozero would throw instead, and a file can hold
// millions of bad records.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message) : bytes_(message) {}

  bool Next() {
    if (bytes_.rest().empty()) return false;
    const std::uint64_t key = bytes_.Varint();
    number_ = key >> 3;
    wire_ = static_cast<Wire>(key & 7);
    switch (number_ == 0 ? Wire::kGroup : wire_) {
      case Wire::kVarint:
        integer_ = bytes_.Varint();
        break;
      case Wire::kFixed64:
        integer_ = bytes_.Fixed<std::uint64_t>();
        break;
      case Wire::kBytes:
        content_ = bytes_.String();
        break;
      case Wire::kFixed32:
        integer_ = bytes_.Fixed<std::uint32_t>();
        break;
      default:
        garbled_ = true;
        bytes_.Invalidate();
    }
    return ok();
  }

  std::uint64_t number() const { return number_; }
  bool holds_bytes() const { return wire_ == Wire::kBytes; }

  std::uint64_t Integer() { return Expect(!holds_bytes()) ? integer_ : 0; }
  std::int64_t Signed() { return static_cast<std::int64_t>(Integer()); }
  std::string_view Bytes() { return Expect(holds_bytes()) ? content_ : std::string_view(); }

  // For repeated fields, packed or not.
  void AppendVarints(std::vector<std::uint64_t>& values) {
    Append(values, [](ByteReader& packed) { return packed.Varint(); });
  }
  void AppendFixed64(std::vector<std::uint64_t>& values) {
    Append(values, [](ByteReader& packed) { return packed.Fixed<std::uint64_t>(); });
  }

  std::string_view rest() const { return bytes_.rest(); }
  bool ok() const { return bytes_.ok(); }
  // The message stopped in the middle of a field, and had no other fault.
  bool truncated() const { return !ok() && !garbled_; }

 private:
  enum class Wire { kVarint = 0, kFixed64 = 1, kBytes = 2, kGroup = 3, kFixed32 = 5 };

  bool Expect(bool condition) {
    if (!condition) {
      garbled_ = true;
      bytes_.Invalidate();
    }
    return condition;
  }

  template <class ReadOne>
  void Append(std::vector<std::uint64_t>& values, ReadOne read_one) {
    if (!holds_bytes()) return values.push_back(integer_);
    ByteReader packed(content_);
    while (!packed.rest().empty() && values.size() < kMaxRepeats)
      values.push_back(read_one(packed));
    Expect(packed.ok() && packed.rest().empty());
  }

  // Bounds the memory for one list. It is far above every limit on stacks and labels.
  static constexpr std::size_t kMaxRepeats = 1 << 24;

  ByteReader bytes_;
  std::uint64_t number_ = 0;
  Wire wire_{};
  std::uint64_t integer_ = 0;
  std::string_view content_;
  bool garbled_ = false;
};

// The last value of a field; zero or empty if there is none.
inline std::uint64_t IntegerField(std::string_view message, std::uint64_t number) {
  std::uint64_t value = 0;
  for (FieldReader field(message); field.Next();) {
    if (field.number() == number) value = field.Integer();
  }
  return value;
}

inline std::string_view BytesField(std::string_view message, std::uint64_t number) {
  std::string_view value;
  for (FieldReader field(message); field.Next();) {
    if (field.number() == number) value = field.Bytes();
  }
  return value;
}

// All the values of a repeated field.
inline std::vector<std::uint64_t> VarintsField(std::string_view message, std::uint64_t number) {
  std::vector<std::uint64_t> values;
  for (FieldReader field(message); field.Next();) {
    if (field.number() == number) field.AppendVarints(values);
  }
  return values;
}

// Calls `visit`, which returns a Result, with each message in a repeated field.
template <class Visit>
Result<> ForEachMessage(std::string_view message, std::uint64_t number, Visit visit) {
  FieldReader field(message);
  while (field.Next()) {
    if (field.number() != number) continue;
    if (const std::string_view inner = field.Bytes(); field.ok()) RETURN_IF_ERROR(visit(inner));
  }
  if (field.ok()) return {};
  return Fail(ErrorCode::kBadData,
              "the protobuf data is {}, or is not a profile; check the file, or copy it again",
              field.truncated() ? "truncated" : "corrupt");
}

}  // namespace pilotlight
