#include "runtimes/hotspot/fields.h"

#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {

std::uint32_t Fields::operator[](const std::string& name) {
  constexpr std::uint64_t kLargest = 4096;
  const std::uint64_t offset = Address(name);
  if (offset <= kLargest) return offset;
  if (missing_.empty()) missing_ = name;
  return 0;
}

std::uint64_t Fields::Address(const std::string& name) {
  if (const auto found = tables_.find(name); found != tables_.end()) return found->second;
  if (missing_.empty()) missing_ = name;
  return 0;
}

std::string Fields::Either(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (Has(name)) return name;
  }
  return *std::rbegin(names);
}

std::uint64_t Fields::Counter(std::string_view name) const {
  Fields fields(tables_, memory_);  // A JVM without counters lacks nothing that others need.
  const std::uint64_t prologue = fields.Static("PerfMemory::_prologue");
  const StructCopy counters(memory_, prologue,
                            fields.Of<std::uint32_t>(prologue, "PerfDataPrologue::used"));
  const std::uint32_t length = fields["PerfDataEntry::entry_length"];
  const std::uint32_t name_offset = fields["PerfDataEntry::name_offset"];
  const std::uint32_t data_offset = fields["PerfDataEntry::data_offset"];
  std::uint64_t entry = counters.At<std::uint32_t>(fields["PerfDataPrologue::entry_offset"]);
  const auto field = [&](std::uint32_t at) { return counters.At<std::uint32_t>(entry + at); };
  for (; fields.missing().empty() && field(length) != 0; entry += field(length)) {
    if (counters.Slice(entry + field(name_offset), name.size()) == name) {
      return prologue + entry + field(data_offset);
    }
  }
  return 0;
}

}  // namespace pilotlight::hotspot
