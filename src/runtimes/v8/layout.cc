#include "runtimes/v8/layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace pilotlight::v8 {
namespace {

constexpr std::string_view kMajorVersion = "_ZN2v88internal7Version6major_E";
constexpr std::string_view kMinorVersion = "_ZN2v88internal7Version6minor_E";
constexpr std::string_view kBytecodeSizes =
    "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
constexpr std::string_view kPublicFunction = "_ZN2v87Isolate10GetCurrentEv";

// A line of Node keeps one minor version of V8, and V8's internals change with every one.
struct Release {
  std::uint32_t major, minor, node;
};
constexpr auto kReleases = std::to_array<Release>({{11, 3, 20}, {12, 4, 22}, {13, 6, 24}});

// Reads the integers that V8 exports, and remembers the first that is missing.
class Constants {
 public:
  Constants(const LoadedBinary& binary, const ProcessMemory& memory)
      : binary_(binary), memory_(memory) {}

  std::optional<std::uint32_t> Find(std::string_view symbol) const {
    const std::uint64_t address = binary_.Find(symbol);
    return address == 0 ? std::nullopt : memory_.Read<std::uint32_t>(address);
  }

  // A field's symbol ends in its C++ type, which varies, so `name` may be only the start.
  std::uint32_t operator()(std::string_view name) {
    const std::string symbol = fmt::format("v8dbg_{}", name);
    const auto found = binary_.image->runtime_symbols.lower_bound(symbol);
    const bool exists =
        found != binary_.image->runtime_symbols.end() &&
        (name.ends_with("__") ? found->first.starts_with(symbol) : found->first == symbol);
    const auto value = exists ? Find(found->first) : std::nullopt;
    if (!value && missing_.empty()) missing_ = symbol;
    return value.value_or(0);
  }

  const std::string& missing() const { return missing_; }

 private:
  const LoadedBinary& binary_;
  const ProcessMemory& memory_;
  std::string missing_;
};

void ReadCommon(Constants& get, Layout& layout) {
  // A frame's marker is its type, shifted like a 31-bit small integer.
  layout.reader = {.closure_shared = get("class_JSFunction__shared__"),
                   .shared_ids = get("class_SharedFunctionInfo__flags__") + 4,
                   .entry_marker = 2 * get("frametype_EntryFrame"),
                   .construct_entry_marker = 2 * get("frametype_ConstructEntryFrame"),
                   .wasm_marker = 2 * get("frametype_WasmFrame"),
                   .regexp_marker = 2 * get("frametype_IrregexpFrame"),
                   .bytecode_register = get("InterpreterBytecodeArrayRegister"),
                   .offset_register = get("InterpreterBytecodeOffsetRegister")};
  layout.type = {.bytecode = get("type_BytecodeArray__"),
                 .closure = get("type_JSFunction__"),
                 .code = get("type_Code__"),
                 .debug_info = get("type_DebugInfo__"),
                 .instruction_stream = get("type_InstructionStream__"),
                 .interpreter_data = get("type_InterpreterData__"),
                 .map = get("type_Map__"),
                 .scope_info = get("type_ScopeInfo__"),
                 .script = get("type_Script__"),
                 .shared = get("type_SharedFunctionInfo__"),
                 .byte_array = get("type_ByteArray__")};
  layout.shared_name = get("class_SharedFunctionInfo__name_or_scope_info__");
  layout.bytecode_data = get("class_BytecodeArray__data__");
  layout.code.header = get("class_InstructionStream__instruction_start__");
  layout.code.baseline_kind = get("CodeKindBaseline");
  layout.deoptimization_index = {.literals = get("DeoptimizationDataLiteralArrayIndex"),
                                 .inlinings = get("DeoptimizationDataInliningPositionsIndex")};
  layout.scope = {.function_type = 2, .class_type = 0};
}

void ReadVersion11(Constants& get, Layout& layout) {
  layout.reader.shared_script = get("class_SharedFunctionInfo__script_or_debug_info__");
  layout.reader.script_id = 64;
  layout.bytecode_positions = 32;
  layout.code.data = get("class_Code__deoptimization_data__");
  layout.code.table = get("class_Code__source_position_table__");
  layout.code.flags = 48;
  layout.code.size = 56;
  layout.deoptimization_index.shared = get("DeoptimizationDataSharedFunctionInfoIndex");
}

void ReadFromVersion12(Constants& get, std::uint32_t major, Layout& layout) {
  layout.reader.shared_script = get("class_SharedFunctionInfo__script__");
  layout.type.trusted_byte_array = get("type_TrustedByteArray__");
  layout.bytecode_positions = 24;
  layout.code.data = 8;
  layout.code.table = 16;
  layout.code.flags = get("class_Code__flags__");
  layout.code.size = get("class_Code__instruction_size__");
  if (major == 12) {
    layout.maglev = {"5333213432103311111111111111111101111121", 10, 12,
                     0};  // translation-opcode.h
    layout.deoptimization_index.shared = get("DeoptimizationDataSharedFunctionInfoIndex");
    return;
  }
  layout.deoptimization_index.shared = get("DeoptimizationDataWrappedSharedFunctionInfoIndex");
  layout.maglev = {"643321343331003311101111111111111111101111121", 11, 14, 4};
  layout.type.shared_wrapper = get("type_SharedFunctionInfoWrapper__");
  layout.scope = {
      .flags_are_raw = true, .position_first = true, .function_type = 4, .class_type = 2};
}

std::string ReadBytecodeSizes(const LoadedBinary& binary, const ProcessMemory& memory) {
  const auto found = binary.image->runtime_symbols.find(kBytecodeSizes);
  if (found == binary.image->runtime_symbols.end() || found->second.size > 3UL * 256) return {};
  return memory.Bytes(binary.Find(kBytecodeSizes), found->second.size).value_or("");
}

Result<Release> FindRelease(const LoadedBinary& binary, const ProcessMemory& memory) {
  if (binary.Find("v8dbg_TaggedSize") == 0 || binary.Find(kMajorVersion) == 0) {
    return Fail("this V8 has no post-mortem symbols, as in Chromium and Electron");
  }
  if (!memory.Read<char>(binary.Find(kPublicFunction))) {
    return Fail(ErrorCode::kDenied, "its memory could not be read");
  }
  const Constants constants(binary, memory);
  const auto major = constants.Find(kMajorVersion);
  const auto minor = constants.Find(kMinorVersion);
  if (!major || !minor || constants.Find("v8dbg_HeapObjectTagMask") != 3) {
    return Fail(ErrorCode::kUnavailable, "V8's data is not mapped yet");
  }
  const auto* release = std::ranges::find_if(kReleases, [&](const Release& known) {
    return known.major == *major && known.minor == *minor;
  });
  if (release == kReleases.end()) {
    return Fail("V8 {}.{} is unknown; those of Node 20, 22 and 24 are read", *major, *minor);
  }
  if (constants.Find("v8dbg_TaggedSize") != sizeof(std::uint64_t)) {
    return Fail("V8 with pointer compression is not read");
  }
  return *release;
}

}  // namespace

bool HoldsV8(const LoadedBinary& binary) {
  // Browsers export nothing to know them by.
  const std::string_view file = BaseName(binary.path);
  return binary.Find(kPublicFunction) != 0 || file == "chrome" || file == "chromium";
}

Result<Layout> ReadLayout(const LoadedBinary& binary, const ProcessMemory& memory) {
  ASSIGN_OR_RETURN(const Release release, FindRelease(binary, memory));
  Layout layout{.name = fmt::format("Node {}", release.node)};
  Constants get(binary, memory);
  ReadCommon(get, layout);
  if (release.major == 11) {
    ReadVersion11(get, layout);
  } else {
    ReadFromVersion12(get, release.major, layout);
  }
  if (!get.missing().empty()) return Fail("this build of V8 lacks {}", get.missing());
  layout.wasm = {
      .module_type = get.Find("v8dbg_type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE").value_or(0),
      .code_size = release.major == 13 ? 32U : 24U,
      .code_index = release.major == 13 ? 56U : 44U};
  layout.bytecode_sizes = ReadBytecodeSizes(binary, memory);
  return layout;
}

}  // namespace pilotlight::v8
