#include "runtimes/v8/wasm.h"

#include <array>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "runtimes/v8/script.h"

namespace pilotlight::v8 {
namespace {

constexpr std::size_t kMaxNameBytes = 2 << 20;  // Of one module.
constexpr std::size_t kLongestName = 300;
constexpr std::size_t kMaxBytes = 5 << 20;
constexpr std::size_t kMaxCodes = 1 << 15;
constexpr std::size_t kBytesPerEntry = 96;
constexpr std::size_t kInstanceWords = 40;
using ModuleWords = std::array<std::uint64_t, 80>;

// Fields on which all versions agree.
constexpr std::size_t kManagedModule = 24, kModuleScript = 32;  // In a WasmModuleObject.
constexpr std::size_t kForeignAddress = 8, kDestructorPointer = 24;

}  // namespace

std::map<std::uint32_t, std::string> ReadWasmNames(const ProcessMemory& memory, std::uint64_t start,
                                                   std::uint64_t size) {
  enum : std::uint8_t { kCustom = 0, kFunctionNames = 1, kExports = 7, kMaxSections = 64 };
  std::map<std::uint32_t, std::string> names;
  std::uint64_t offset = 8;
  for (int section = 0; section < kMaxSections && offset < size; ++section) {
    const std::string head =
        memory.Bytes(start + offset, std::min(size - offset, 12UL)).value_or("");
    ByteReader header(head);
    const auto id = header.Fixed<std::uint8_t>();
    const auto length = header.Varint<std::uint32_t>();
    if (!header.ok()) break;
    offset += head.size() - header.rest().size();
    const std::uint64_t content = start + std::exchange(offset, offset + length);
    if (id != kExports && (id != kCustom || !header.rest().starts_with("\4name"))) continue;

    std::string bytes(std::min<std::size_t>(length, kMaxNameBytes), '\0');
    bytes.resize(memory.ReadSome(content, bytes));
    ByteReader reader(bytes);
    if (id == kCustom) {
      reader.String();
      while (reader.ok() && reader.Fixed<std::uint8_t>() != kFunctionNames) reader.String();
      reader.Varint();
    }
    for (std::uint64_t left = reader.Varint(); left != 0 && names.size() < kMaxCodes; --left) {
      const std::uint32_t named = id == kCustom ? reader.Varint<std::uint32_t>() : 0;
      std::string name = RepairUtf8(reader.String().substr(0, kLongestName));
      const bool is_function = id == kCustom || reader.Fixed<std::uint8_t>() == 0;
      const std::uint32_t index = id == kCustom ? named : reader.Varint<std::uint32_t>();
      if (!reader.ok()) break;
      if (is_function && !name.empty()) names[index] = std::move(name);
    }
  }
  return names;
}

void WasmModules::AddInstance(std::uint64_t instance) {
  if (V8IsObject(instance) == 0 || bytes_ > kMaxBytes || !instances_.insert(instance).second)
    return;
  bytes_ += kBytesPerEntry;
  // From Node 22 on, the frame holds an object that leads to the instance.
  std::vector<std::uint64_t> objects{instance};
  for (std::size_t next = 0; next < objects.size(); ++next) {
    const auto words =
        heap_.memory().Read<std::array<std::uint64_t, kInstanceWords>>(objects[next] - 1);
    if (!words) continue;
    for (const std::uint64_t word : *words) {
      const auto field = heap_.Read(word);
      if (!field) continue;
      if (field->type == heap_.layout().wasm.module_type) return AddModule(*field);
      if (next == 0) objects.push_back(word);
    }
  }
}

void WasmModules::AddModule(const Object& module_object) {
  const ProcessMemory& memory = heap_.memory();
  const auto word = [&](std::uint64_t at) { return memory.Read<std::uint64_t>(at).value_or(0); };
  const std::uint64_t destructor = word(module_object.At(kManagedModule) - 1 + kForeignAddress);
  const std::uint64_t address = word(word(destructor + kDestructorPointer));
  const auto script_object =
      heap_.Read(module_object.At(kModuleScript), heap_.layout().type.script);
  const auto script = script_object ? Script::Read(heap_, *script_object, false) : std::nullopt;
  const auto words = memory.Read<ModuleWords>(address);
  if (!script || !words) return;
  if (const auto known = modules_.find(address); known != modules_.end()) {
    if (known->second.file == script->file) return;  // The name has a hash of the content.
    std::erase_if(codes_, [&](const auto& entry) { return entry.second.code.module == address; });
  }
  for (const std::uint64_t field : *words) {
    const auto vector = memory.Read<std::array<std::uint64_t, 2>>(field);
    if (!vector || word(vector->front()) != 0x1'6d736100) continue;  // "\0asm", version 1.
    const Module& module =
        modules_[address] = {script->file, ReadWasmNames(memory, vector->front(), vector->back())};
    for (const auto& [index, name] : module.names) bytes_ += kBytesPerEntry + name.size();
    next_listing_ = {};
    return;
  }
}

std::optional<WasmModules::Code> WasmModules::ReadCode(std::uint64_t object) const {
  Object fields;
  if (heap_.memory().ReadSome(object, std::span(fields.bytes).first(80)) != 80) return std::nullopt;
  const auto& layout = heap_.layout().wasm;
  return Code{object, fields.At(0), fields.At(8), fields.At<std::uint32_t>(layout.code_size),
              fields.At<std::uint32_t>(layout.code_index)};
}

// A module keeps its newest code in a std::vector, and the rest in a std::map by address.
void WasmModules::ListCode(std::uint64_t module) {
  const ProcessMemory& memory = heap_.memory();
  const auto add = [&](std::uint64_t object) {
    const auto code = ReadCode(object);
    if (!code || code->module != module || codes_.size() >= kMaxCodes) return false;
    const auto [entry, added] = codes_.try_emplace(code->start);
    if (entry->second.code != *code) entry->second = {*code};
    bytes_ += added ? kBytesPerEntry : 0;
    return true;
  };
  struct Node {
    std::uint64_t color, parent, left, right, key, value;
  };
  const ModuleWords words = memory.Read<ModuleWords>(module).value_or(ModuleWords{});
  for (std::size_t field = 0; field + 1 < words.size(); ++field) {
    const std::uint64_t begin = words.at(field);
    const std::uint64_t end = words.at(field + 1);
    if (begin < 4096 || begin % 8 != 0) continue;
    if (end - begin <= 8 * kMaxCodes) {
      for (std::uint64_t at = begin; at < end && add(memory.Read<std::uint64_t>(at).value_or(0));)
        at += 8;
    }
    std::vector<std::uint64_t> pending{begin};
    for (std::size_t visited = 0; !pending.empty() && visited < kMaxCodes; ++visited) {
      const auto node = memory.Read<Node>(pending.back());
      pending.pop_back();
      const bool is_in_tree = node && (visited != 0 || node->parent == module + 8 * (field - 1));
      if (!is_in_tree || !add(node->value)) continue;
      for (const std::uint64_t child : {node->left, node->right}) {
        if (child != 0) pending.push_back(child);
      }
    }
  }
}

WasmModules::Known* WasmModules::Find(std::uint64_t address) {
  const auto next = codes_.upper_bound(address);
  if (next == codes_.begin()) return nullptr;
  Known& known = std::prev(next)->second;
  if (address - known.code.start >= known.code.size) return nullptr;
  // It is freed once better code has replaced it. With the process gone, what was last seen holds.
  if (ReadCode(known.code.object).value_or(known.code) == known.code) return &known;
  codes_.erase(std::prev(next));
  return nullptr;
}

std::shared_ptr<const ManagedFrame> WasmModules::FrameAt(std::uint64_t address) {
  constexpr int kRestPerListing = 200;
  if (bytes_ > kMaxBytes) Clear();
  Known* known = Find(address);
  if (const Instant now = Monotonic::now(); known == nullptr && now >= next_listing_) {
    for (const auto& [module, unused] : modules_) ListCode(module);
    next_listing_ = now + kRestPerListing * (Monotonic::now() - now);
    known = Find(address);
  }
  if (known == nullptr || known->code.index > INT32_MAX) return nullptr;  // Stubs have -1.
  if (!known->frame) {
    const Module& module = modules_.at(known->code.module);
    const auto named = module.names.find(known->code.index);
    std::string name = named != module.names.end()
                           ? named->second
                           : fmt::format("wasm-function[{}]", known->code.index);
    bytes_ += 2 * kBytesPerEntry + name.size();
    known->frame = std::make_shared<ManagedFrame>(
        "[javascript]", std::vector<LineText>{{std::move(name), module.file}});
  }
  return known->frame;
}

void WasmModules::Clear() {
  instances_.clear();
  modules_.clear();
  codes_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::v8
