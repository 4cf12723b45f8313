#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "runtimes/hotspot/cache_validator.h"
#include "runtimes/hotspot/compressed.h"
#include "runtimes/managed_stack.h"

namespace pilotlight::hotspot {

inline constexpr std::string_view kJavaLibrary = "[java]";

struct Method : CacheEntry {
  std::string name;  // "java.util.HashMap.get"
  std::string file;  // "java/util/HashMap.java"
  std::uint64_t bytecodes = 0;
  std::uint32_t bytecode_size = 0;  // Zero for a native method.
  LineTable lines;
  std::vector<std::shared_ptr<const ManagedFrame>> frames;  // Interpreted ones, by ascending line.

  // Without an index, the line is unknown.
  LineText Describe(std::optional<std::uint32_t> bytecode_index) const;
};

// Reads the JVM's Methods, and keeps the recent ones.
class Methods {
 public:
  Methods(const Layout& layout, const ProcessMemory& memory, CacheValidator& validator)
      : layout_(layout), memory_(memory), validator_(validator) {}

  // Null if none is there. The answer holds only if the next CacheValidator::Validate succeeds.
  std::shared_ptr<Method> Find(std::uint64_t address);

  std::shared_ptr<const ManagedFrame> FrameOf(Method& method,
                                              std::optional<std::uint32_t> bytecode_index);

  std::size_t MemoryBytes() const { return bytes_; }
  void Trim();
  void Clear();

 private:
  std::shared_ptr<Method> Read(std::uint64_t address) const;
  bool ReadNames(const StructCopy& const_method, Method& method) const;
  std::string TextOf(StructCopy symbol, Method& method) const;

  const Layout& layout_;
  const ProcessMemory& memory_;
  CacheValidator& validator_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Method>> methods_;
  std::size_t bytes_ = 0;
};

// "java/util/Map$Entry" as Java shows it. A hidden class, such as a lambda's, loses the address at
// the end of its name, so that it is the same function in every process.
std::string ClassName(std::string_view internal_name);

}  // namespace pilotlight::hotspot
