#include "runtimes/python/objects.h"

#include <algorithm>
#include <span>

#include "base/hash.h"
#include "base/text.h"
#include "runtimes/python/code_object.h"

namespace pilotlight::python {
namespace {

constexpr Duration kCacheLife = 20s;
constexpr std::size_t kMaxTypes = 2048;
constexpr std::size_t kMaxKeys = 1 << 14;
constexpr std::uint64_t kMaxEntries = 1 << 13;
constexpr std::size_t kMaxSlots = 128;
constexpr int kMaxBases = 12;

// Positions in a PyTypeObject, in words.
enum {
  kName = 3,
  kSize,
  kItemSize,
  kFlags = 21,
  kMembers = 30,
  kBase = 32,
  kDict,
  kDictOffset = 36
};
enum : std::uint64_t {
  kInlineValues = 1 << 2,
  kManagedDict = 1 << 4,
  kHeapType = 1 << 9,
  kIsText = 1 << 28,
  kIsDict = 1 << 29,
};

// From 3.13 on, an array of values starts with a word of counts.
std::uint64_t FirstValue(const PythonLayout& layout, std::uint64_t values) {
  return values != 0 && layout.minor >= 13 ? values + 8 : values;
}

std::vector<std::uint64_t> ReadWords(const ProcessMemory& memory, std::uint64_t address,
                                     std::size_t count) {
  std::vector<std::uint64_t> words(count);
  words.resize(memory.ReadSome(address, {reinterpret_cast<char*>(words.data()), 8 * count}) / 8);
  return words;
}

}  // namespace

void Objects::Expire(Instant now) {
  if (now - cached_since_ < kCacheLife && types_.size() < kMaxTypes) return;
  cached_since_ = now;
  types_ = {};
  key_hashes_ = {};
  std::erase_if(modules_, [](const auto& entry) { return entry.second != 0; });
}

const Objects::Type& Objects::TypeAt(Object address) {
  static const Type unknown;
  if (const auto found = types_.find(address); found != types_.end()) return found->second;
  if (address == 0 || types_.size() >= kMaxTypes) return unknown;
  const auto words = memory_.Read<std::array<std::uint64_t, kDictOffset + 1>>(address);
  const auto name = words ? memory_.CString((*words)[kName], 100) : std::nullopt;
  if (!name || !IsValidUtf8(*name)) return unknown;
  Type& type = types_[address];
  const auto& at = *words;
  type = {
      *name,     at[kFlags], at[kSize], at[kItemSize], static_cast<std::int64_t>(at[kDictOffset]),
      at[kDict], at[kBase]};
  if ((type.flags & kHeapType) == 0) return type;
  type.shared_keys = Word(address + offsets_.type_keys);
  Object owner = address;
  for (int count = 0; count < kMaxBases && (Word(owner + 8UL * kFlags) & kHeapType) != 0; ++count) {
    ReadSlots(Word(owner + 8UL * kMembers), type);
    owner = Word(owner + 8UL * kBase);
  }
  return type;
}

void Objects::ReadSlots(std::uint64_t members, Type& type) const {
  constexpr std::int32_t kObjectMember = 16;
  struct Member {
    std::uint64_t name;
    std::int32_t type;
    std::uint64_t offset, flags, documentation;
  };
  for (std::size_t index = 0; members != 0 && index < kMaxSlots; ++index) {
    const auto member = memory_.Read<Member>(members + index * sizeof(Member));
    if (!member || member->name == 0 || type.slots.size() == kMaxSlots) return;
    auto name = member->type == kObjectMember ? memory_.CString(member->name, 100) : std::nullopt;
    if (name) type.slots.emplace_back(RepairUtf8(*name), member->offset);
  }
}

bool Objects::Derives(const Type& type, std::string_view name) {
  const Type* ancestor = &type;
  for (int count = 0; count < kMaxBases && !ancestor->name.empty(); ++count) {
    if (ancestor->name == name) return true;
    ancestor = &TypeAt(ancestor->base);
  }
  return false;
}

std::string Objects::Text(Object text) {
  return (TypeOf(text).flags & kIsText) != 0 ? ReadString(layout_, memory_, text) : "";
}

std::optional<std::uint64_t> Objects::SmallNumber(Object number) {
  const auto words = memory_.Read<std::array<std::uint64_t, 4>>(number);
  if (!words || TypeAt((*words)[1]).name != "int") return std::nullopt;
  // From 3.12 on the count of digits lies above a flag and two bits of sign.
  const std::uint64_t size = (*words)[2];
  const bool is_tagged = layout_.minor >= 12;
  if (is_tagged ? (size & ~4UL) == 1 : size == 0) return 0;
  if (is_tagged ? (size & ~4UL) != 8 : size != 1) return std::nullopt;
  return static_cast<std::uint32_t>((*words)[3]);
}

Object Objects::WithoutCell(Object local) {
  return TypeOf(local).name == "cell" ? Word(local + 16) : local;
}

// `values` is zero unless they are kept apart from the keys.
std::vector<Objects::Item> Objects::Entries(std::uint64_t keys, std::uint64_t values) const {
  const auto header = memory_.Read<std::array<std::uint64_t, 5>>(keys);
  if (!header) return {};
  const std::uint64_t size = (*header)[1];
  std::uint64_t start = keys + 40 + size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
  std::uint64_t count = (*header)[4];
  std::size_t width = 3;  // A hash, a key and a value.
  if (layout_.minor >= 11) {
    start = keys + 32 + (std::uint64_t{1} << (size >> 8 & 63));
    count = (*header)[3];
    if ((size >> 16 & 0xff) != 0) width = 2;
  }
  const auto entries = ReadWords(memory_, start, std::min(count, kMaxEntries) * width);
  count = entries.size() / width;
  const auto apart = ReadWords(memory_, values, values != 0 ? count : 0);
  std::vector<Item> items;
  items.reserve(count);
  for (std::size_t index = 0; index < (values != 0 ? apart.size() : count); ++index) {
    const std::uint64_t* entry = &entries[(index + 1) * width - 2];
    const Item item{entry[0], values != 0 ? apart[index] : entry[1]};
    if (item.key != 0 && item.value != 0) items.push_back(item);
  }
  return items;
}

std::vector<Objects::Item> Objects::Items(Object dict) {
  const auto words = memory_.Read<std::array<std::uint64_t, 6>>(dict);
  if (!words || (TypeAt((*words)[1]).flags & kIsDict) == 0) return {};
  return Entries((*words)[4], FirstValue(layout_, (*words)[5]));
}

std::vector<Objects::Item> Objects::InstanceItems(Object object, const Type& type) {
  if (layout_.minor < 11 || (type.flags & kManagedDict) == 0) {
    return type.dict_offset > 0 ? Items(Word(object + type.dict_offset)) : std::vector<Item>();
  }
  // A managed dictionary is made only when it is asked for. Until then there are just its values.
  const std::uint64_t dict = Word(object - 24);
  std::uint64_t values = 0;
  if (layout_.minor == 11) {
    values = Word(object - 32);
  } else if (layout_.minor == 12) {
    if (dict % 2 != 0) values = dict + 1;
  } else if (dict == 0 && (type.flags & kInlineValues) != 0) {
    values = FirstValue(layout_, object + type.size);
  }
  return values != 0 ? Entries(type.shared_keys, values) : Items(dict);
}

Object Objects::Find(const std::vector<Item>& items, std::string_view key) {
  if (key_hashes_.size() > kMaxKeys) key_hashes_ = {};
  const std::uint64_t hash = Hash64(key);
  for (const Item& item : items) {
    const auto [entry, added] = key_hashes_.try_emplace(item.key);
    if (added) entry->second = Hash64(ReadString(layout_, memory_, item.key));
    if (entry->second == hash) return item.value;
  }
  return 0;
}

std::string Objects::KeyIn(const std::vector<Item>& items, Object value) {
  const auto found = std::ranges::find(items, value, &Item::value);
  return found == items.end() ? "" : Text(found->key);
}

Object Objects::Attribute(Object object, std::string_view name) {
  const Type& type = TypeOf(object);
  for (const auto& [slot, offset] : type.slots) {
    if (slot == name) return Word(object + offset);
  }
  return Find(InstanceItems(object, type), name);
}

std::string Objects::AttributeOf(Object object, Object value) {
  const Type& type = TypeOf(object);
  for (const auto& [slot, offset] : type.slots) {
    if (Word(object + offset) == value) return slot;
  }
  std::string name = KeyIn(InstanceItems(object, type), value);
  return name.empty() ? KeyOf(type.dict, value) : name;
}

Object Objects::Module(std::string_view name) {
  const auto known = modules_.find(name);
  if (known != modules_.end() && known->second != 0) return known->second;
  const Object all = Word(layout_.modules);
  if (const std::uint64_t count = Word(all + kPyObjectLength); count != module_count_) {
    module_count_ = count;
    std::erase_if(modules_, [](const auto& entry) { return entry.second == 0; });
  } else if (known != modules_.end()) {
    return 0;
  }
  return modules_[std::string(name)] = Lookup(all, name);
}

}  // namespace pilotlight::python
