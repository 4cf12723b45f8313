#include "symbols/runtime_symbols.h"

#include <gelf.h>

#include <algorithm>
#include <array>

#include "symbols/alloc_tracer.h"
#include "symbols/allocator_sites.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/go/go_symbols.h"
#include "symbols/thread_context.h"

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
    kThreadContext,
});

bool IsRuntimeSymbol(std::string_view name) {
  return std::ranges::any_of(kPrefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

// An executable's block lies just below the thread pointer on x86-64, and just above on arm64.
std::uint64_t OwnBlockOffset(const ElfFile& file, const Segment& block) {
  GElf_Phdr header{};
  std::size_t count = 0;
  elf_getphdrnum(file.handle(), &count);
  for (std::size_t index = 0; index < count && header.p_type != PT_TLS; ++index) {
    gelf_getphdr(file.handle(), static_cast<int>(index), &header);
  }
  const std::uint64_t mask = std::max<std::uint64_t>(header.p_align, 1) - 1;
  if (file.machine() == Machine::kArm64) return 16 + ((block.address - 16) & mask);
  return -(header.p_memsz + ((-block.address - header.p_memsz) & mask));
}

void AddThreadContext(const ElfFile& file, Image::RuntimeSymbols& symbols) {
  const auto variable = symbols.find(kThreadContext);
  const Segment* block = file.FindSegment(PT_TLS);
  if (variable == symbols.end() || block == nullptr) return;
  const auto add = [&](std::string_view name, std::uint64_t value) {
    symbols.emplace(name, Image::RuntimeSymbol{{value}});
  };
  const auto relocations = FindRelocations(file, kThreadContext);
  if (relocations.empty() && file.EntryPoint()) {
    add(kThreadContextOffset, OwnBlockOffset(file, *block) + variable->second.address.value);
  }
  for (const auto& [type, address] : relocations) {
    if (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL) add(kThreadContextSlot, address);
    if (type == R_X86_64_DTPMOD64 || type == R_AARCH64_TLS_DTPMOD)
      add(kThreadContextIndex, address);
    if (type == R_X86_64_TLSDESC || type == R_AARCH64_TLSDESC) {
      add(kThreadContextDescriptor, address);
    }
  }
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
  AddThreadContext(binary.file(), runtime_symbols);
  AddGoSymbols(binary.file(), runtime_symbols);
  AddAllocatorSites(binary.file(), runtime_symbols);
  return runtime_symbols;
}

}  // namespace pilotlight::symbols
