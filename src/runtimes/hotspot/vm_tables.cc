#include "runtimes/hotspot/vm_tables.h"

#include <algorithm>

#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {
namespace {

constexpr int kMaxEntries = 4096;
constexpr std::size_t kLongestName = 100;

// An exported array, whose entries are described by further exported variables.
class Table {
 public:
  Table(const LoadedBinary& libjvm, const ProcessMemory& memory, std::string_view kind)
      : libjvm_(libjvm),
        memory_(memory),
        prefix_(fmt::format("gHotSpotVM{}", kind)),
        entry_(Variable("s")),
        stride_(Variable("EntryArrayStride")) {}

  std::uint64_t Column(std::string_view name) const {
    return Variable(fmt::format("Entry{}Offset", name));
  }

  template <class T = std::uint64_t>
  T Number(std::uint64_t column) const {
    return memory_.Read<T>(entry_ + column).value_or(0);
  }
  std::string Text(std::uint64_t column) const {
    return memory_.CString(Number(column), kLongestName).value_or("");
  }

  bool HasEntry(std::uint64_t key) const { return count_ < kMaxEntries && Number(key) != 0; }
  void Next() {
    entry_ += stride_;
    ++count_;
  }

 private:
  std::uint64_t Variable(std::string_view suffix) const {
    return memory_.Read<std::uint64_t>(libjvm_.Find(prefix_ + std::string(suffix))).value_or(0);
  }

  const LoadedBinary& libjvm_;
  const ProcessMemory& memory_;
  std::string prefix_;
  std::uint64_t entry_;
  std::uint64_t stride_;
  int count_ = 0;
};

void AddFields(Table table, VmTables& tables) {
  const std::uint64_t type = table.Column("TypeName");
  const std::uint64_t field = table.Column("FieldName");
  const std::uint64_t is_static = table.Column("IsStatic");
  const std::uint64_t offset = table.Column("Offset");
  const std::uint64_t address = table.Column("Address");
  for (; table.HasEntry(type); table.Next()) {
    tables.emplace(table.Text(type) + "::" + table.Text(field),
                   table.Number(table.Number<std::int32_t>(is_static) != 0 ? address : offset));
  }
}

void AddSizes(Table table, VmTables& tables) {
  const std::uint64_t type = table.Column("TypeName");
  const std::uint64_t size = table.Column("Size");
  for (; table.HasEntry(type); table.Next()) tables.emplace(table.Text(type), table.Number(size));
}

void AddFlags(const ProcessMemory& memory, VmTables& tables) {
  const auto find = [&](const char* name) { return tables.contains(name) ? tables[name] : 0; };
  const auto word = [&](std::uint64_t at) { return memory.Read<std::uint64_t>(at).value_or(0); };
  const std::uint64_t count = std::min<std::uint64_t>(word(find("JVMFlag::numFlags")), kMaxEntries);
  const std::uint64_t name = find("JVMFlag::_name");
  const std::uint64_t address = find("JVMFlag::_addr");
  const std::uint64_t stride = find("JVMFlag");
  std::uint64_t flag = word(find("JVMFlag::flags"));
  for (std::uint64_t index = 0; index < count; ++index, flag += stride) {
    tables.emplace("-XX:" + memory.CString(word(flag + name), kLongestName).value_or(""),
                   word(flag + address));
  }
}

}  // namespace

VmTables ReadVmTables(const LoadedBinary& libjvm, const ProcessMemory& memory) {
  const PagedMemory paged(memory);
  VmTables tables;
  AddFields({libjvm, paged, "Struct"}, tables);
  AddSizes({libjvm, paged, "Type"}, tables);
  AddFlags(paged, tables);
  return tables;
}

}  // namespace pilotlight::hotspot
