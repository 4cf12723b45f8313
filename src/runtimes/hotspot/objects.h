#pragma once

// Reads Java objects. A collection may move one at any moment, so each read checks the class that
// it finds, and a chain of reads should be short.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtimes/hotspot/classes.h"

namespace pilotlight::hotspot {

// A copy of the start of an object. Whatever is asked of a null one, or of one that lacks the
// field, is null or zero, so a chain of reads needs only one check.
struct Object {
  std::shared_ptr<const Class> type;
  StructCopy copy{0, {}};

  explicit operator bool() const { return type != nullptr; }
  std::uint64_t address() const { return copy.address(); }
  bool Has(const Field& field) const { return type && type->OffsetOf(field); }

  template <class T>
  T Number(const Field& field) const {
    const auto offset = type ? type->OffsetOf(field) : std::nullopt;
    return offset ? copy.At<T>(*offset) : T{};
  }
};

class Objects {
 public:
  Objects(const Layout& layout, const ObjectLayout& objects, const ProcessMemory& memory)
      : layout_(objects), memory_(memory), classes_(layout, objects, memory) {}

  Object At(std::uint64_t address);
  // A handle is the address of a reference outside the heap.
  std::uint64_t Resolve(std::uint64_t handle) const;

  std::uint64_t Reference(const Object& object, const Field& field) const;
  Object Get(const Object& object, const Field& field) { return At(Reference(object, field)); }
  // Its holder must be one that Classes::Boot knows.
  Object Static(const Field& field);

  std::uint32_t Length(const Object& array) const;
  // The references in a part of an array, null ones too.
  std::vector<std::uint64_t> Elements(const Object& array, std::uint32_t first,
                                      std::uint32_t count) const;
  // A String as UTF-8. Empty if it has more than `longest` characters.
  std::string Text(const Object& string, std::uint32_t longest);

  Classes& classes() { return classes_; }
  const Classes& classes() const { return classes_; }
  const ObjectLayout& layout() const { return layout_; }
  const ProcessMemory& memory() const { return memory_; }

 private:
  std::uint64_t Uncolored(std::uint64_t reference) const;
  std::uint64_t ReferenceIn(const StructCopy& copy, std::uint64_t offset) const;

  const ObjectLayout& layout_;
  const ProcessMemory& memory_;
  Classes classes_;
};

}  // namespace pilotlight::hotspot
