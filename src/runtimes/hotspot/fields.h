#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "runtimes/hotspot/vm_tables.h"

namespace pilotlight::hotspot {

// Looks names up in a JVM's tables, and remembers the first that is missing.
class Fields {
 public:
  Fields(const VmTables& tables, const ProcessMemory& memory) : tables_(tables), memory_(memory) {}

  // A field's offset, or a type's size.
  std::uint32_t operator[](const std::string& name);
  // Of a static field.
  std::uint64_t Address(const std::string& name);
  // For what versions name differently: the first that this one has, or else the last.
  std::string Either(std::initializer_list<const char*> names) const;
  bool Has(const std::string& name) const { return tables_.contains(name); }

  template <class T = std::uint64_t>
  T Static(const std::string& name) {
    return memory_.Read<T>(Address(name)).value_or(0);
  }

  template <class T = std::uint64_t>
  T Of(std::uint64_t object, const std::string& name) {
    return memory_.Read<T>(object + (*this)[name]).value_or(0);
  }

  // A flag such as "UseG1GC". One that this build lacks is off.
  bool IsOn(const std::string& flag) {
    return Has("-XX:" + flag) && Static<char>("-XX:" + flag) != 0;
  }

  // The address of one of the counters that jstat shows, or zero.
  std::uint64_t Counter(std::string_view name) const;

  const ProcessMemory& memory() const { return memory_; }
  const std::string& missing() const { return missing_; }

 private:
  const VmTables& tables_;
  const ProcessMemory& memory_;
  std::string missing_;
};

}  // namespace pilotlight::hotspot
