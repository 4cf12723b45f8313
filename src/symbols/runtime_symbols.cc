#include "symbols/runtime_symbols.h"

#include <algorithm>
#include <array>

#include "symbols/alloc_tracer.h"
#include "symbols/allocator_sites.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/go/go_symbols.h"

namespace pilotlight::symbols {
namespace {

constexpr std::size_t kMaxRuntimeSymbols = 8192;

// How their names start.
constexpr auto kPrefixes = std::to_array<std::string_view>({
    // CPython.
    "_PyRuntime",
    "Py_Version",
    "Py_GetVersion",
    "Py_NewRef",
    "PyFrame_GetCode",
    "_Py_NegativeRefcount",
    "_PyEval_EvalFrameDefault",

    // HotSpot.
    "gHotSpotVM",
    "_ZN12StubCodeDesc5_list",
    "_ZN11AllocTracer",

    // V8.
    "v8dbg_",
    "_ZN2v88internal7Version",
    "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
    "_ZN2v87Isolate10GetCurrentEv",

    // Ruby.
    "ruby_api_version",
    "rb_cObject",
    "rb_cThread",

    // PHP.
    "execute_ex",
    "executor_globals",
    "module_registry",

    // .NET.
    "g_dacTable",

    // Labels.
    "pilotlight_labels",
});

bool IsRuntimeSymbol(std::string_view name) {
  return std::ranges::any_of(kPrefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

Image::RuntimeSymbols FindRuntimeSymbols(BinaryParts& binary) {
  Image::RuntimeSymbols runtime_symbols;
  const auto add = [&](std::string_view name, std::uint64_t start, std::uint64_t end) {
    if (runtime_symbols.size() < kMaxRuntimeSymbols) {
      runtime_symbols.emplace(name, Image::RuntimeSymbol{{start}, end - start});
    }
  };
  for (const Section& section : binary.file().sections()) {
    if (IsRuntimeSymbol(section.name)) add(section.name, section.range.start, section.range.end);
  }
  for (const Symbol& symbol : ReadOwnSymbols(binary.file(), IsRuntimeSymbol)) {
    add(symbol.name, symbol.start, symbol.end);
  }
  if (runtime_symbols.contains("gHotSpotVMStructs") &&
      !runtime_symbols.contains(kInNewTlabSymbol)) {
    if (const std::optional<AllocTracer> found = FindAllocTracer(binary.file())) {
      add(kInNewTlabSymbol, found->in_new_tlab.value, found->in_new_tlab.value);
      add(kOutsideTlabSymbol, found->outside_tlab.value, found->outside_tlab.value);
    }
  }
  AddGoSymbols(binary.file(), runtime_symbols);
  AddAllocatorSites(binary.file(), runtime_symbols);
  return runtime_symbols;
}

}  // namespace pilotlight::symbols
