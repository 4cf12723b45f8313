#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/monotonic.h"
#include "runtimes/process_memory.h"
#include "runtimes/python/layout.h"
#include "runtimes/python/object_layout.h"

namespace pilotlight::python {

using Object = std::uint64_t;  // Its address. Zero stands for none, and for what cannot be read.

// Reads the objects of a running interpreter. It checks types, so garbage reads as nothing.
class Objects {
 public:
  struct Type {
    std::string name;  // As in "_thread.lock", or "Cache" for a class.
    std::uint64_t flags = 0;
    std::uint64_t size = 0;
    std::uint64_t item_size = 0;
    std::int64_t dict_offset = 0;
    Object dict = 0;
    Object base = 0;
    std::uint64_t shared_keys = 0;
    std::vector<std::pair<std::string, std::uint64_t>> slots;  // Names and offsets.
  };

  Objects(const PythonLayout& layout, const ProcessMemory& memory)
      : layout_(layout), offsets_(ObjectLayoutOf(layout.minor)), memory_(memory) {}

  const PythonLayout& layout() const { return layout_; }
  const ObjectLayout& offsets() const { return offsets_; }
  const ProcessMemory& memory() const { return memory_; }

  // Call it before each round of reading. Types and keys are cached for some seconds, and
  // references to them last until the next call.
  void Expire(Instant now);

  std::uint64_t Word(std::uint64_t address) const {
    return memory_.Read<std::uint64_t>(address).value_or(0);
  }
  const Type& TypeAt(Object address);
  const Type& TypeOf(Object object) {
    return TypeAt(object == 0 ? 0 : Word(object + kPyObjectType));
  }
  // Whether that is the name of the type, or of one that it derives from.
  bool Derives(const Type& type, std::string_view name);
  std::string Text(Object text);
  std::optional<std::uint64_t> SmallNumber(Object number);  // From zero to 2^30.
  Object WithoutCell(Object local);

  struct Item {
    Object key = 0;
    Object value = 0;
  };
  std::vector<Item> Items(Object dict);
  Object Lookup(Object dict, std::string_view key) { return Find(Items(dict), key); }
  // An instance's own, or a module's.
  Object Attribute(Object object, std::string_view name);
  // The name under which a dictionary or an instance has `value`. Empty if it has not.
  std::string KeyOf(Object dict, Object value) { return KeyIn(Items(dict), value); }
  std::string AttributeOf(Object object, Object value);

  // Whether the interpreter's modules are where they should be.
  bool HasModules() { return TypeOf(Word(layout_.modules)).name == "dict"; }
  Object Module(std::string_view name);

 private:
  std::vector<Item> Entries(std::uint64_t keys, std::uint64_t values) const;
  std::vector<Item> InstanceItems(Object object, const Type& type);
  Object Find(const std::vector<Item>& items, std::string_view key);
  std::string KeyIn(const std::vector<Item>& items, Object value);
  void ReadSlots(std::uint64_t members, Type& type) const;

  const PythonLayout& layout_;
  ObjectLayout offsets_;
  const ProcessMemory& memory_;
  Instant cached_since_;
  std::unordered_map<Object, Type> types_;
  std::unordered_map<Object, std::uint64_t> key_hashes_;
  std::map<std::string, Object, std::less<>> modules_;
  std::uint64_t module_count_ = 0;  // When those that are missing were looked for.
};

}  // namespace pilotlight::python
