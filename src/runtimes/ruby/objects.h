#pragma once

#include <cstdint>
#include <string>

#include "runtimes/process_memory.h"

namespace pilotlight::ruby {

using Object = std::uint64_t;

// Reads the few kinds of Ruby's objects that name code. Each gives an empty result for anything
// that is not what it should be.
class Objects {
 public:
  // `version` is 34 for 3.4, and `object_class` the address of the variable rb_cObject.
  Objects(const ProcessMemory& memory, int version, std::uint64_t object_class);

  const ProcessMemory& memory() const { return memory_; }
  int version() const { return version_; }
  std::uint64_t Word(std::uint64_t address) const;

  std::string Text(Object string) const;
  Object Element(Object array, std::uint64_t index) const;
  std::string NameOfId(std::uint64_t id) const;
  // What comes before the name of one of its methods: "Cart#", or "Cart." for its singleton.
  std::string PrefixOf(Object owner) const;

 private:
  std::uint64_t TypeOf(Object object) const;
  std::string NameOfSerial(Object names, std::uint64_t serial) const;
  Object FindNames(std::uint64_t near) const;
  Object ClassField(Object owner, std::uint64_t offset) const;
  std::string PathOf(Object owner) const;

  const ProcessMemory& memory_;
  int version_;
  Object names_ = 0;  // Of all IDs.
  // In a class, from 3.3 on.
  std::uint64_t path_offset_ = 0;
  std::uint64_t attached_offset_ = 0;
};

}  // namespace pilotlight::ruby
