#include "symbols/go/go_symbols.h"

#include <charconv>

#include "symbols/elf/reading.h"
#include "symbols/go/go_instructions.h"
#include "symbols/go/go_table.h"
#include "symbols/go/go_types.h"
#include "symbols/go/go_variables.h"

namespace pilotlight::symbols {
namespace {

// Such as "go1.22.3". Before Go 1.18 the section has only a pointer to the string.
std::string_view VersionText(const ElfFile& file) {
  constexpr std::size_t kFlags = 15;
  constexpr std::size_t kPointer = 16;
  constexpr std::size_t kHeaderSize = 32;
  constexpr std::uint8_t kHasStrings = 2;
  const std::string_view info = file.Contents(".go.buildinfo");
  if ((ValueAt<std::uint8_t>(info, kFlags) & kHasStrings) != 0) {
    return ByteReader(BytesFrom(info, kHeaderSize)).String();
  }
  const std::string_view string = file.BytesAt(ValueAt<std::uint64_t>(info, kPointer));
  return file.BytesAt(ValueAt<std::uint64_t>(string, 0))
      .substr(0, ValueAt<std::uint64_t>(string, 8));
}

// Zero if the binary does not say.
std::uint16_t ReleaseOf(const ElfFile& file) {
  constexpr std::string_view kPrefix = "go1.";
  const std::string_view text = VersionText(file);
  const std::size_t at = text.find(kPrefix);
  std::uint16_t release = 0;
  if (at != std::string_view::npos) {
    std::from_chars(text.data() + at + kPrefix.size(), text.data() + text.size(), release);
  }
  return release;
}

struct KeyFunctions {
  AddressRange setter;  // Linked only into programs that set labels.
  AddressRange loader;  // Of the goroutine, from thread-local storage.
  AddressRange all;
  bool uses_cgo = false;
};

KeyFunctions FindKeyFunctions(const GoTable& table, Machine machine) {
  const std::string_view loader =
      machine == Machine::kX86 ? "runtime.systemstack" : "runtime.load_g";
  KeyFunctions code;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const GoFunction function = table.FunctionAt(index);
    if (function.range.empty()) continue;
    if (function.name == "runtime/pprof.runtime_setProfLabel") code.setter = function.range;
    if (function.name == loader && function.is_assembly) code.loader = function.range;
    code.uses_cgo |= function.name == "crosscall2";
    code.all = {code.all.empty() ? function.range.start : code.all.start, function.range.end};
  }
  return code;
}

}  // namespace

void AddGoSymbols(const ElfFile& file, Image::RuntimeSymbols& runtime_symbols) {
  if (!IsGoBinary(file)) return;
  const auto add = [&](std::string_view name, std::uint64_t address, std::uint64_t size = 0) {
    runtime_symbols.emplace(name, Image::RuntimeSymbol{{address}, size});
  };
  add(go_symbols::kRelease, ReleaseOf(file));
  const std::optional<GoTable> table = GoTable::Find(file);
  if (!table) return;
  add(go_symbols::kFunctions, table->places().functions, table->size());
  add(go_symbols::kFunctionNames, table->places().names);
  add(go_symbols::kText, table->places().text);
  for (const auto& [name, address] : FindGoVariables(file, *table)) add(name, address);
  for (const auto& [name, offset] : FindGoFields(file, table->places().types, ReleaseOf(file))) {
    add(std::string(go_symbols::kFieldPrefix) + name, offset);
  }

  const Machine machine = *file.machine();
  const KeyFunctions code = FindKeyFunctions(*table, machine);
  const auto labels = FindLabelsOffset(machine, file.BytesIn(code.setter));
  if (!labels) return;
  add(go_symbols::kLabelsOffset, *labels);
  if (machine == Machine::kArm64 && !code.uses_cgo) {
    return add(go_symbols::kCodeWithRegister, code.all.start, code.all.size());
  }
  if (const auto slot = FindGoroutineSlot(machine, file.BytesIn(code.loader), code.loader.start)) {
    add(slot->is_indirect ? go_symbols::kSlotEntry : go_symbols::kSlot, slot->value);
  }
}

}  // namespace pilotlight::symbols
