#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/object_layout.h"
#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {

// A field of one of the JDK's own classes, such as {"java/lang/Thread", "name"}.
struct Field {
  std::string_view holder;
  std::string_view name;
};

struct Class {
  std::uint64_t address = 0;
  std::string name;  // "java/lang/Thread"
  std::shared_ptr<const Class> super;
  std::uint64_t mirror = 0;  // The handle of its java.lang.Class, which has the static fields.
  // An instance's size. For an array it is negative, and packs the sizes of header and element.
  std::int32_t layout_helper = 0;
  // The offsets of those that it declares itself. Only the JDK's classes have them.
  std::map<std::string, std::uint32_t, std::less<>> fields;

  std::uint32_t instance_size() const { return layout_helper & ~7; }  // The lowest bit is a flag.
  // Nothing unless it is the field's holder, or derives from it.
  std::optional<std::uint32_t> OffsetOf(const Field& field) const;
};

// Reads the JVM's classes, and keeps the recent ones.
class Classes {
 public:
  Classes(const Layout& layout, const ObjectLayout& objects, const ProcessMemory& memory)
      : layout_(layout), objects_(objects), memory_(memory) {}

  // Null if none is there.
  std::shared_ptr<const Class> At(std::uint64_t address) { return At(address, 0); }

  // The address of one that the boot loader has loaded, or zero. It must be one of those below.
  std::uint64_t Boot(std::string_view name) const;
  // Looks for those among the classes that were loaded since the last call.
  void SearchBootLoader();

  // Call it before each piece of work: another class may take the address of an unloaded one.
  void ForgetIfUnloaded();

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

  static constexpr std::string_view kThread = "java/lang/Thread";
  static constexpr std::string_view kContinuation = "jdk/internal/vm/Continuation";
  static constexpr std::string_view kStackChunk = "jdk/internal/vm/StackChunk";
  static constexpr std::string_view kVirtualThread = "java/lang/VirtualThread";
  static constexpr std::string_view kContainers = "jdk/internal/vm/ThreadContainers";
  static constexpr std::string_view kRootContainer =
      "jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer";
  static constexpr std::string_view kPoller = "sun/nio/ch/Poller";

 private:
  std::shared_ptr<const Class> At(std::uint64_t address, int depth);
  void ReadFields(const StructCopy& record, Class& found) const;

  const Layout& layout_;
  const ObjectLayout& objects_;
  const ProcessMemory& memory_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Class>> classes_;
  std::size_t bytes_ = 0;
  std::uint64_t unloaded_ = 0;
  std::map<std::string_view, std::uint64_t> boot_classes_;  // These are never unloaded.
  std::uint64_t newest_boot_class_ = 0;
};

// The text of a Symbol, or empty if it does not look like a name.
std::string ReadSymbol(const Layout& layout, const ProcessMemory& memory, std::uint64_t address);

}  // namespace pilotlight::hotspot
