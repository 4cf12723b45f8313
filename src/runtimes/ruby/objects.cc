#include "runtimes/ruby/objects.h"

#include <array>

#include "base/text.h"

namespace pilotlight::ruby {
namespace {

constexpr std::uint64_t kClass = 2;
constexpr std::uint64_t kModule = 3;
constexpr std::uint64_t kString = 5;
constexpr std::uint64_t kArray = 7;
constexpr std::uint64_t kInline = 1 << 13;  // For an array. For a string it means the opposite.
constexpr std::uint64_t kLongestText = 1024;
constexpr std::uint64_t kClassBytes = 160;

}  // namespace

Objects::Objects(const ProcessMemory& memory, int version, std::uint64_t object_class)
    : memory_(memory), version_(version), names_(FindNames(object_class)) {
  // These move with each release, so they are found in a class whose values are known.
  const Object object = Word(object_class);
  for (std::uint64_t offset = kClassBytes - 8; version >= 33 && offset >= 16; offset -= 8) {
    if (Text(Word(object + offset)) == "Object") path_offset_ = offset;
    if (Word(Word(object + 8) + offset) == object) attached_offset_ = offset;
  }
}

std::uint64_t Objects::Word(std::uint64_t address) const {
  return memory_.Read<std::uint64_t>(address).value_or(0);
}

std::uint64_t Objects::TypeOf(Object object) const {
  return object % 8 != 0 || object < 4096 ? 0 : Word(object) & 0x1f;
}

std::string Objects::Text(Object string) const {
  if (TypeOf(string) != kString) return {};
  const auto [flags, type, size, data] =
      memory_.Read<std::array<std::uint64_t, 4>>(string).value_or(std::array<std::uint64_t, 4>{});
  const bool is_inline = (flags & kInline) == 0;
  const std::optional<std::string> text =
      is_inline && version_ == 31
          ? memory_.CString(string + 16, 24)
          : memory_.Bytes(is_inline ? string + 24 : data, std::min(size, kLongestText));
  return text && IsValidUtf8(*text) ? *text : "";
}

Object Objects::Element(Object array, std::uint64_t index) const {
  if (TypeOf(array) != kArray) return 0;
  if ((Word(array) & kInline) != 0) return Word(array + 16 + 8 * index);
  return index < Word(array + 16) ? Word(Word(array + 32) + 8 * index) : 0;
}

std::string Objects::NameOfSerial(Object names, std::uint64_t serial) const {
  constexpr std::uint64_t kPerPage = 512;  // Each has its name and its symbol.
  return Text(Element(Element(names, serial / kPerPage), serial % kPerPage * 2));
}

std::string Objects::NameOfId(std::uint64_t id) const {
  constexpr std::uint64_t kPastOperators = 256;  // They are their own serial numbers.
  return NameOfSerial(names_, id < kPastOperators ? id : id >> 4);
}

// The table of IDs is a variable that is not exported: their count, a pointer, and the names.
Object Objects::FindNames(std::uint64_t near) const {
  using Page = std::array<std::uint64_t, 512 + 2>;
  constexpr std::uint64_t kPages = 128;
  for (std::uint64_t back = 0; back < kPages; ++back) {
    const std::optional<Page> page = memory_.Read<Page>((near / 4096 - back) * 4096);
    for (std::size_t at = 0; page && at + 2 < page->size(); ++at) {
      const bool may_be = (*page)[at] - 500 < 1 << 26 && (*page)[at + 1] > 1 << 20;
      if (may_be && NameOfSerial((*page)[at + 2], '+') == "+") return (*page)[at + 2];
    }
  }
  return 0;
}

// Before 3.3, a class's name or a singleton's object is its first instance variable.
Object Objects::ClassField(Object owner, std::uint64_t offset) const {
  if (version_ == 31) return Word(Word(Word(Word(owner + 24) + 8) + 48) + 16);
  if (version_ == 32) return Word(Word(owner + 32));
  return offset == 0 ? 0 : Word(owner + offset);
}

std::string Objects::PathOf(Object owner) const {
  if (const std::uint64_t type = TypeOf(owner); type != kClass && type != kModule) return {};
  const std::string path = Text(ClassField(owner, path_offset_));
  const bool is_constant =
      !path.empty() && path.front() >= 'A' && path.front() <= 'Z' && !path.contains(' ');
  return is_constant ? path : "";
}

std::string Objects::PrefixOf(Object owner) const {
  if (const std::string path = PathOf(owner); !path.empty()) return path + "#";
  const Object attached = TypeOf(owner) == kClass ? ClassField(owner, attached_offset_) : 0;
  const std::string path = attached != 0 && Word(attached + 8) == owner ? PathOf(attached) : "";
  return path.empty() ? path : path + ".";
}

}  // namespace pilotlight::ruby
