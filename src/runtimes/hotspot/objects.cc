#include "runtimes/hotspot/objects.h"

#include <algorithm>

#include "runtimes/hotspot/reader.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::uint64_t kCopiedBytes = 448;  // The largest that we look into is a Thread.

constexpr Field kStringBytes{"java/lang/String", "value"};
constexpr Field kStringCoder{"java/lang/String", "coder"};

std::uint64_t FirstElement(const Object& array) {
  return array.address() + (static_cast<std::uint32_t>(array.type->layout_helper) >> 16 & 0xff);
}

// Java's strings may hold halves of pairs, which UTF-8 cannot. Those end up as invalid text.
std::string Utf8Of(const std::u16string& text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::uint32_t point = text[at];
    if (point >> 10 == 0x36 && at + 1 < text.size() && text[at + 1] >> 10 == 0x37) {
      point = 0x10000 + ((point & 0x3ff) << 10 | (text[++at] & 0x3ff));
    }
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes += static_cast<char>(more == 0 ? point : 0xff80 >> more | point >> 6 * more);
    for (int left = more; left-- > 0;)
      bytes += static_cast<char>(0x80 | (point >> 6 * left & 0x3f));
  }
  return bytes;
}

}  // namespace

Object Objects::At(std::uint64_t address) {
  constexpr int kClassShiftInMark = 42;
  if (address == 0 || address % 8 != 0) return {};
  StructCopy copy(memory_, address, kCopiedBytes);
  std::uint64_t type = copy.At(8);
  if (layout_.classes) {
    type = layout_.classes->Decode(layout_.has_compact_headers ? copy.At(0) >> kClassShiftInMark
                                                               : copy.At<std::uint32_t>(8));
  }
  return {classes_.At(type), std::move(copy)};
}

std::uint64_t Objects::Resolve(std::uint64_t handle) const {
  return handle == 0 ? 0 : Uncolored(memory_.Read<std::uint64_t>(handle).value_or(0));
}

std::uint64_t Objects::Uncolored(std::uint64_t reference) const {
  return layout_.has_colored_references ? UncolorReference(reference) : reference;
}

std::uint64_t Objects::ReferenceIn(const StructCopy& copy, std::uint64_t offset) const {
  return layout_.references ? layout_.references->Decode(copy.At<std::uint32_t>(offset))
                            : Uncolored(copy.At(offset));
}

std::uint64_t Objects::Reference(const Object& object, const Field& field) const {
  const auto offset = object ? object.type->OffsetOf(field) : std::nullopt;
  return offset ? ReferenceIn(object.copy, *offset) : 0;
}

Object Objects::Static(const Field& field) {
  const auto holder = classes_.At(classes_.Boot(field.holder));
  const auto offset = holder ? holder->OffsetOf(field) : std::nullopt;
  if (!offset) return {};
  return At(ReferenceIn({memory_, Resolve(holder->mirror) + *offset, 8}, 0));
}

std::uint32_t Objects::Length(const Object& array) const {
  if (!array || array.type->layout_helper >= 0) return 0;
  return std::max(array.copy.At<std::int32_t>(layout_.array_length()), 0);
}

std::vector<std::uint64_t> Objects::Elements(const Object& array, std::uint32_t first,
                                             std::uint32_t count) const {
  const std::uint32_t length = Length(array);
  if (first >= length || !array.type->name.starts_with("[L")) return {};
  const std::uint64_t size = layout_.reference_size();
  const StructCopy copy(memory_, FirstElement(array) + first * size,
                        std::min(count, length - first) * size);
  std::vector<std::uint64_t> elements(copy.size() / size);
  for (std::size_t index = 0; index < elements.size(); ++index) {
    elements[index] = ReferenceIn(copy, index * size);
  }
  return elements;
}

std::string Objects::Text(const Object& string, std::uint32_t longest) {
  const Object array = Get(string, kStringBytes);
  const std::uint32_t width = string.Number<char>(kStringCoder) == 0 ? 1 : 2;
  const std::uint32_t length = Length(array) / width;
  if (length == 0 || length > longest || array.type->name != "[B") return {};
  const StructCopy bytes(memory_, FirstElement(array), std::uint64_t{length} * width);
  std::u16string text(length, 0);
  for (std::size_t at = 0; at < length; ++at) {
    text[at] = width == 1 ? bytes.At<std::uint8_t>(at) : bytes.At<char16_t>(2 * at);
  }
  return text.contains(u'\0') ? "" : Utf8Of(text);
}

}  // namespace pilotlight::hotspot
