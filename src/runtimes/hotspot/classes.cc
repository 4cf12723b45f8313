#include "runtimes/hotspot/classes.h"

#include <vector>

#include "base/text.h"
#include "runtimes/hotspot/compressed.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::size_t kMaxBytes = 1 << 20;
constexpr int kMaxDepth = 32;
constexpr std::uint32_t kMaxFields = 128;

struct DeclaredField {
  std::uint32_t name_index;
  std::uint32_t offset;
};

// Until 17: six shorts each.
std::vector<DeclaredField> FieldsInArray(const StructCopy& array, std::uint32_t count) {
  constexpr std::uint32_t kTagBits = 2;
  std::vector<DeclaredField> fields(std::min(count, kMaxFields));
  for (std::size_t at = 0; DeclaredField & field : fields) {
    field = {array.At<std::uint16_t>(at + 2), array.At<std::uint32_t>(at + 8) >> kTagBits};
    at += 12;
  }
  return fields;
}

// From 21: the counts, then for each its name, signature, offset, two words of flags, and a number
// for some of the flags.
std::vector<DeclaredField> FieldsInStream(CompressedStream stream) {
  constexpr std::uint32_t kInitialized = 1;
  constexpr std::uint32_t kGeneric = 4;
  constexpr std::uint32_t kContended = 16;
  const auto next = [&] { return stream.Unsigned().value_or(0); };
  std::vector<DeclaredField> fields(std::min(next(), kMaxFields));
  next();  // How many the JVM has added. They come last.
  for (DeclaredField& field : fields) {
    field.name_index = next();
    next();
    field.offset = next();
    next();
    const std::uint32_t flags = next();
    for (const std::uint32_t flag : {kInitialized, kGeneric, kContended}) {
      if ((flags & flag) != 0) next();
    }
  }
  return fields;
}

bool IsOfJdk(std::string_view name) {
  return name.starts_with("java/") || name.starts_with("jdk/") || name.starts_with("sun/");
}

}  // namespace

std::string ReadSymbol(const Layout& layout, const ProcessMemory& memory, std::uint64_t address) {
  constexpr std::uint64_t kLongest = 300;
  const StructCopy symbol(memory, address, layout.symbol.body + kLongest);
  const auto length = symbol.At<std::uint16_t>(layout.symbol.length);
  const std::string_view text = symbol.Slice(layout.symbol.body, length);
  return text.size() != length || text.contains('\0') ? "" : RepairUtf8(text);
}

std::optional<std::uint32_t> Class::OffsetOf(const Field& field) const {
  const Class* holder = this;
  while (holder != nullptr && holder->name != field.holder) holder = holder->super.get();
  if (holder == nullptr) return std::nullopt;
  const auto found = holder->fields.find(field.name);
  if (found == holder->fields.end()) return std::nullopt;
  return found->second;
}

std::shared_ptr<const Class> Classes::At(std::uint64_t address, int depth) {
  if (const auto known = classes_.find(address); known != classes_.end()) return known->second;
  if (address == 0 || address % 8 != 0 || depth > kMaxDepth) return nullptr;
  const StructCopy record(memory_, address, objects_.klass.size);
  auto found = std::make_shared<Class>();
  found->address = address;
  found->name = ReadSymbol(layout_, memory_, record.At(layout_.klass.name));
  found->mirror = record.At(objects_.klass.mirror);
  found->layout_helper = record.At<std::int32_t>(objects_.klass.layout_helper);
  if (found->name.empty()) return nullptr;
  if (const std::uint64_t super = record.At(objects_.klass.super); found->layout_helper > 0) {
    found->super = At(super, depth + 1);
    if (super != 0 && !found->super) return nullptr;
  }
  if (IsOfJdk(found->name)) ReadFields(record, *found);
  if (bytes_ > kMaxBytes) Clear();
  bytes_ += 2 * sizeof(Class) + found->name.size();
  for (const auto& [name, offset] : found->fields) bytes_ += 80 + name.size();
  return classes_[address] = std::move(found);
}

void Classes::ReadFields(const StructCopy& record, Class& found) const {
  constexpr std::uint64_t kArrayHeader = 4;
  constexpr std::uint64_t kLargestField = 24;
  const PagedMemory paged(memory_);
  const StructCopy info(paged, record.At(objects_.klass.fields) + kArrayHeader,
                        kMaxFields * kLargestField);
  const std::uint64_t constants = record.At(objects_.klass.constants) + layout_.pool.size;
  for (const auto& [name_index, offset] :
       layout_.version >= 21
           ? FieldsInStream({info.Slice(0), layout_.excludes_zero_byte()})
           : FieldsInArray(info, record.At<std::uint16_t>(objects_.klass.field_count))) {
    const auto symbol = paged.Read<std::uint64_t>(constants + 8ULL * name_index);
    if (symbol && offset != 0) found.fields.emplace(ReadSymbol(layout_, paged, *symbol), offset);
  }
}

std::uint64_t Classes::Boot(std::string_view name) const {
  const auto found = boot_classes_.find(name);
  return found == boot_classes_.end() ? 0 : found->second;
}

void Classes::SearchBootLoader() {
  constexpr int kMaxClasses = 20'000;
  const PagedMemory paged(memory_);
  const auto word = [&](std::uint64_t at) { return paged.Read<std::uint64_t>(at).value_or(0); };
  const std::uint64_t loader = word(word(objects_.object_class) + objects_.klass.loader_data);
  std::uint64_t address = word(loader + objects_.loader_classes);
  const std::uint64_t searched = std::exchange(newest_boot_class_, address);
  for (int count = 0; count < kMaxClasses && address != searched && address != 0; ++count) {
    const std::string name = ReadSymbol(layout_, paged, word(address + layout_.klass.name));
    for (const std::string_view wanted : {kThread, kContinuation, kStackChunk, kVirtualThread,
                                          kContainers, kRootContainer, kPoller}) {
      if (name == wanted) boot_classes_[wanted] = address;
    }
    address = word(address + objects_.klass.next);
  }
}

void Classes::ForgetIfUnloaded() {
  if (layout_.unloaded_classes != 0) {
    const auto unloaded = memory_.Read<std::uint64_t>(layout_.unloaded_classes);
    if (!unloaded || std::exchange(unloaded_, *unloaded) == *unloaded) return;
  }
  // Of the JDK's classes only the hidden ones, such as a lambda's, are ever unloaded.
  std::erase_if(classes_, [](const auto& entry) {
    return !IsOfJdk(entry.second->name) || entry.second->name.contains("+0x");
  });
}

void Classes::Clear() {
  classes_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::hotspot
