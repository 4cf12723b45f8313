#include "runtimes/v8/functions.h"

#include "base/text.h"
#include "runtimes/v8/positions.h"
#include "runtimes/v8/text.h"

namespace pilotlight::v8 {
namespace {

// Fields on which all versions agree.
constexpr std::size_t kSharedData = 8, kDebugInfoScript = 24;
constexpr std::size_t kScopeFlags = 8, kScopeLocalCount = 24, kScopeRest = 32;

constexpr std::uint32_t kClosureTypes = 16;  // Constructors have types of their own.
constexpr std::size_t kBytesPerEntry = 256;
constexpr std::size_t kMaxBytesForTables = 8 << 20;
constexpr std::size_t kMaxBytesForSourceMaps = 12 << 20;
constexpr std::size_t kMaxBytes = 2 * kMaxBytesForTables;  // Whatever one stack asks for.

struct Scope {
  std::string name;
  std::uint32_t start = 0;
};

// A ScopeInfo's flags say which of its fields exist (scope-info.tq).
std::optional<Scope> ReadScope(Heap& heap, const Object& scope) {
  constexpr std::int32_t kMinHashedNames = 75;
  const auto& layout = heap.layout().scope;
  const auto flags = scope.At<std::uint32_t>(kScopeFlags + (layout.flags_are_raw ? 0 : 4));
  const std::uint32_t type = flags & 15;
  if (type != layout.function_type && type != layout.class_type) return Scope{};  // A top level.
  const std::int64_t locals = SmallInteger(scope.At(kScopeLocalCount)).value_or(-1);
  if (locals < 0) return std::nullopt;
  const bool has_class_variable = (flags >> 10 & 1) != 0;
  const bool has_name = (flags >> 12 & 3) != 0;
  const bool has_inferred_name = (flags >> 14 & 1) != 0;

  const std::size_t skipped = (layout.position_first ? 2 : 0) + locals +
                              (locals < kMinHashedNames ? locals : 1) +
                              (has_class_variable ? 1 : 0);
  const std::size_t name_at = kScopeRest + 8 * skipped;
  const std::size_t inferred_at = name_at + (has_name ? 16 : 0);
  const std::size_t start_at =
      layout.position_first ? kScopeRest : inferred_at + (has_inferred_name ? 8 : 0);
  const auto field = [&](std::size_t offset) { return heap.Field(scope, offset).value_or(~0ULL); };
  auto name = has_name ? ReadText(heap, field(name_at)) : "";
  if (name && name->empty() && has_inferred_name) name = ReadText(heap, field(inferred_at));
  const auto start = SmallInteger(field(start_at));
  if (!name || !start || !heap.IsUnmoved(scope)) return std::nullopt;
  return Scope{*std::move(name), static_cast<std::uint32_t>(*start)};
}

}  // namespace

LineText Function::LineAt(std::optional<std::uint32_t> character) const {
  if (!script) return {.function = name};
  const SourceMap::Place place = character ? script->PlaceOf(*character) : SourceMap::Place();
  // A minifier may have inlined a function from another file.
  return {name, std::string(start.file), place.file == start.file ? place.line : 0, start.line};
}

FunctionId Functions::IdOf(const Object& shared) const {
  const V8ReaderLayout& layout = heap_.layout().reader;
  const std::uint64_t script = shared.At(layout.shared_script);
  std::uint64_t script_id = 0;
  if (layout.script_id != 0 && V8IsObject(script) != 0) {
    script_id = heap_.memory().Read<std::uint64_t>(script - 1 + layout.script_id).value_or(0);
  }
  return {shared.pointer, V8Stamp(&layout, shared.At(layout.shared_ids), script_id)};
}

std::optional<Object> Functions::ReadShared(FunctionId id) {
  const auto shared = heap_.Read(id.shared, heap_.layout().type.shared);
  return shared && IdOf(*shared) == id ? shared : std::nullopt;
}

std::optional<FunctionId> Functions::Identify(std::uint64_t shared) {
  const auto& type = heap_.layout().type;
  auto object = heap_.Read(shared);
  if (object && type.shared_wrapper != 0 && object->type == type.shared_wrapper) {
    object = heap_.Read(object->At(8));
  }
  if (!object || object->type != type.shared) return std::nullopt;
  return IdOf(*object);
}

std::optional<FunctionId> Functions::IdentifyClosure(std::uint64_t closure) {
  const auto object = heap_.Read(closure);
  if (!object || object->type - heap_.layout().type.closure >= kClosureTypes) return std::nullopt;
  return Identify(object->At(heap_.layout().reader.closure_shared));
}

std::optional<Object> Functions::BytecodeOf(FunctionId id) {
  const auto shared = ReadShared(id);
  return shared ? heap_.Bytecode(shared->At(kSharedData)) : std::nullopt;
}

void Functions::ReadPositions(Function& function) {
  if (function.positions || bytes_ > kMaxBytesForTables) return;
  const auto bytecode = BytecodeOf(function.id);
  if (!bytecode) return;
  function.positions = heap_.Bytes(bytecode->At(heap_.layout().bytecode_positions));
  if (function.positions) bytes_ += function.positions->size();
}

LineText Functions::LineInBytecode(Function& function, std::int64_t offset) {
  ReadPositions(function);
  if (!function.positions) return function.LineAt(std::nullopt);
  return function.LineAt(FindPosition(*function.positions, offset).character);
}

std::shared_ptr<const Script> Functions::FindScript(const Object& script) {
  const std::pair key(script.pointer, Script::IdOf(script));
  if (const auto known = scripts_.find(key); known != scripts_.end()) return known->second;
  auto read = Script::Read(heap_, script, /*with_lines=*/bytes_ <= kMaxBytesForTables);
  if (!read) return nullptr;
  const std::pair name(key.second, read->file);
  if (const auto known = source_maps_.find(name); known != source_maps_.end()) {
    read->source_map = known->second;
  } else if (source_map_bytes_ < kMaxBytesForSourceMaps) {
    read->source_map = read->ReadSourceMap(heap_, script, pid_);
    if (read->source_map) {
      source_maps_.emplace(name, read->source_map);
      source_map_bytes_ += kBytesPerEntry + read->source_map->MemoryBytes();
    }
  }
  bytes_ += kBytesPerEntry + read->file.size() + read->lines.MemoryBytes();
  return scripts_[key] = std::make_shared<Script>(*std::move(read));
}

std::optional<Function> Functions::Read(FunctionId id) {
  const Layout& layout = heap_.layout();
  const auto shared = ReadShared(id);
  if (!shared) return std::nullopt;
  const std::uint64_t name_or_scope = shared->At(layout.shared_name);
  if (SmallInteger(name_or_scope)) return Function{id};
  const auto scope_info = heap_.Read(name_or_scope);
  auto script = heap_.Read(shared->At(layout.reader.shared_script));
  if (script && script->type == layout.type.debug_info)
    script = heap_.Read(script->At(kDebugInfoScript));
  if (!scope_info || !script) return std::nullopt;
  if (scope_info->type != layout.type.scope_info || script->type != layout.type.script) {
    const auto name = ReadText(heap_, name_or_scope);
    return name ? std::optional(Function{id, *name}) : std::nullopt;
  }

  auto scope = ReadScope(heap_, *scope_info);
  if (!scope) return std::nullopt;
  Function function{id, std::move(scope->name), FindScript(*script)};
  const auto again = ReadShared(id);
  if (!function.script || !again || again->At(layout.shared_name) != name_or_scope) {
    return std::nullopt;
  }
  function.start = function.script->PlaceOf(scope->start);
  if (const auto& map = function.script->source_map) {
    function.name = std::string(map->OriginalName(function.name, scope->start));
  }
  // Views group by name, and a program has thousands of these.
  if (function.name.empty()) {
    function.name =
        fmt::format("(anonymous {}:{})", BaseName(function.start.file), function.start.line);
  }
  return function;
}

std::shared_ptr<Function> Functions::Find(FunctionId id) {
  if (const auto known = functions_.find(id); known != functions_.end()) return known->second;
  auto function = bytes_ <= kMaxBytes ? Read(id) : std::nullopt;
  if (!function) return nullptr;
  bytes_ += kBytesPerEntry + function->name.size();
  return functions_[id] = std::make_shared<Function>(*std::move(function));
}

void Functions::ClearSourceMaps() {
  source_maps_.clear();
  source_map_bytes_ = 0;
}

void Functions::Clear() {
  functions_.clear();
  scripts_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::v8
