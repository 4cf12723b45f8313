#include "runtimes/v8/heap.h"

#include <utility>

namespace pilotlight::v8 {
namespace {

constexpr std::size_t kMapInstanceType = 12, kInterpreterDataBytecode = 8;
constexpr std::uint32_t kFirstReceiverType = 512;  // At the latest. The maps below are read-only.
constexpr std::size_t kMaxMaps = 1024;
constexpr std::uint64_t kWeakBit = 2;

}  // namespace

Heap::Heap(const ProcessMemory& memory, Layout layout)
    : memory_(memory), layout_(std::move(layout)) {}

std::optional<std::uint32_t> Heap::TypeOfMap(std::uint64_t map) {
  if (V8IsObject(map) == 0) return std::nullopt;
  if (const auto known = map_types_.find(map); known != map_types_.end()) return known->second;
  const auto head = memory_.Read<std::array<std::uint64_t, 2>>(map - 1);
  if (!head || V8IsObject(head->front()) == 0) return std::nullopt;
  const std::uint64_t meta_map = head->front();
  if (!map_types_.contains(meta_map)) {
    if (memory_.Read<std::uint16_t>(meta_map - 1 + kMapInstanceType) != layout_.type.map) {
      return std::nullopt;
    }
    if (map_types_.size() >= kMaxMaps) map_types_.clear();
    map_types_[meta_map] = layout_.type.map;
  } else if (map_types_[meta_map] != layout_.type.map) {
    return std::nullopt;
  }
  const auto type = static_cast<std::uint16_t>(head->back() >> 8 * (kMapInstanceType - 8));
  if (type < kFirstReceiverType && map_types_.size() < kMaxMaps) map_types_[map] = type;
  return type;
}

std::optional<Object> Heap::Read(std::uint64_t pointer) {
  Object object{pointer};
  if (V8IsObject(pointer) == 0 || memory_.ReadSome(pointer - 1, object.bytes) < 16) {
    return std::nullopt;
  }
  const auto type = TypeOfMap(object.At(0));
  if (!type) return std::nullopt;
  object.type = *type;
  return object;
}

std::optional<Object> Heap::Read(std::uint64_t pointer, std::uint32_t type) {
  const auto object = Read(pointer);
  return object && object->type == type ? object : std::nullopt;
}

bool Heap::IsUnmoved(const Object& object) const {
  using Head = std::array<std::uint64_t, 2>;
  return memory_.Read<Head>(object.pointer - 1) == object.At<Head>(0);
}

std::optional<std::string> Heap::Bytes(std::uint64_t pointer) {
  const auto array = Read(pointer);
  if (!array || array->type == 0 || array->length() < 0 ||
      (array->type != layout_.type.byte_array && array->type != layout_.type.trusted_byte_array)) {
    return std::nullopt;
  }
  const auto size = static_cast<std::size_t>(array->length());
  if (Object::kElements + size <= array->bytes.size()) {
    return std::string(&array->bytes[Object::kElements], size);
  }
  auto bytes = memory_.Bytes(pointer - 1 + Object::kElements, size);
  return IsUnmoved(*array) ? bytes : std::nullopt;
}

std::optional<Object> Heap::Bytecode(std::uint64_t data) {
  auto object = Read(data);
  if (object && object->type == layout_.type.code) object = Read(object->At(layout_.code.data));
  if (object && object->type == layout_.type.interpreter_data) {
    object = Read(object->At(kInterpreterDataBytecode));
  }
  return object && object->type == layout_.type.bytecode ? object : std::nullopt;
}

std::uint64_t Heap::Element(const Object& array, std::int64_t index) const {
  if (index < 0 || index >= array.length()) return 0;
  const std::size_t offset = Object::kElements + 8 * index;
  return Field(array, offset).value_or(0) & ~kWeakBit;
}

std::optional<std::uint64_t> Heap::Field(const Object& object, std::size_t offset) const {
  if (offset < object.bytes.size()) return object.At(offset);
  return memory_.Read<std::uint64_t>(object.pointer - 1 + offset);
}

}  // namespace pilotlight::v8
