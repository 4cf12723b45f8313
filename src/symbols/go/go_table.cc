#include "symbols/go/go_table.h"

#include <elf.h>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

constexpr std::uint32_t kMagicOf118 = 0xfffffff0;
constexpr std::uint32_t kMagicOf120 = 0xfffffff1;

// The runtime's pcHeader. The tables' places count from its start.
struct Header {
  std::uint32_t magic;
  std::uint16_t zero;
  std::uint8_t instruction_size;
  std::uint8_t pointer_size;
  std::uint64_t function_count;
  std::uint64_t file_count;
  std::uint64_t unused;
  std::uint64_t names;
  std::uint64_t file_numbers;
  std::uint64_t file_names;
  std::uint64_t runs;
  std::uint64_t functions;
};

// The start of the runtime's _func.
struct FunctionHead {
  std::uint32_t entry;
  std::uint32_t name;
  std::uint32_t argument_size;
  std::uint32_t defer_return;
  std::uint32_t stack_depths;
  std::uint32_t files;
  std::uint32_t lines;
  std::uint32_t run_table_count;
  std::uint32_t first_file;
};
struct FunctionTail {
  std::uint8_t special_id;
  std::uint8_t flags;
  std::uint8_t unused;
  std::uint8_t data_count;
};
enum FunctionFlag { kTopFrame = 1, kWritesStackPointer = 2, kAssembly = 4 };
constexpr std::size_t kInlinedCallsTable = 2;
constexpr std::size_t kInlineTreeData = 3;

// Words of moduledata. The last is where `gofunc` was in Go 1.18; releases add fields before it.
constexpr std::size_t kTextWord = 22;
constexpr std::size_t kTypesWordOf118 = 35;
constexpr std::size_t kTypesWordOf120 = 37;
constexpr std::size_t kEarliestGoFuncWord = 38;

std::uint32_t Element(std::string_view array, std::uint64_t index) {
  return ValueAt<std::uint32_t>(array, index * sizeof(std::uint32_t));
}

}  // namespace

std::optional<GoTable> GoTable::Find(const ElfFile& file) {
  if (!file.machine() || !IsGoBinary(file)) return std::nullopt;
  for (const Section& section : file.sections()) {
    if (section.name.ends_with(".gopclntab")) return ReadAt(file, section.range.start);
  }
  // An external linker merges it into the other data of a position-independent program.
  const Section* data = file.FindSection(".data.rel.ro");
  for (std::size_t offset = 0; data != nullptr && offset < data->bytes.size(); offset += 8) {
    const auto magic = ValueAt<std::uint32_t>(data->bytes, offset);
    if (magic != kMagicOf118 && magic != kMagicOf120) continue;
    if (auto table = ReadAt(file, data->range.start + offset)) return table;
  }
  return std::nullopt;
}

std::optional<GoTable> GoTable::ReadAt(const ElfFile& file, std::uint64_t address) {
  const std::string_view bytes = file.BytesAt(address);
  const auto header = ValueAt<Header>(bytes, 0);
  if ((header.magic != kMagicOf118 && header.magic != kMagicOf120) || header.zero != 0 ||
      header.pointer_size != 8 || header.function_count > bytes.size() / sizeof(FunctionHead)) {
    return std::nullopt;
  }
  const std::optional<GoModuleData> module =
      FindGoModuleData(file, address, address + header.names);
  if (!module) return std::nullopt;
  GoTable table;
  table.has_start_lines_ = header.magic == kMagicOf120;
  table.instruction_size_ = header.instruction_size;
  const std::size_t types = table.has_start_lines_ ? kTypesWordOf120 : kTypesWordOf118;
  table.places_ = {.text = (*module)[kTextWord],
                   .functions = address + header.functions,
                   .names = address + header.names,
                   .types = {(*module)[types], (*module)[types + 1]}};
  table.function_count_ = header.function_count;
  table.names_ = BytesFrom(bytes.substr(0, header.file_numbers), header.names);
  table.file_numbers_ = BytesFrom(bytes.substr(0, header.file_names), header.file_numbers);
  table.file_names_ = BytesFrom(bytes.substr(0, header.runs), header.file_names);
  table.runs_ = BytesFrom(bytes.substr(0, header.functions), header.runs);
  table.functions_ = BytesFrom(bytes, header.functions);
  table.FindInlineTrees(file, *module);
  return table;
}

void GoTable::FindInlineTrees(const ElfFile& file, const GoModuleData& module) {
  for (std::size_t word = kEarliestGoFuncWord; word < module.size(); ++word) {
    inline_trees_ = file.BytesAt(module[word]);
    if (!inline_trees_.empty() && HasSoundInlineTrees()) return;
  }
  inline_trees_ = {};
}

bool GoTable::HasSoundInlineTrees() const {
  constexpr int kEnoughCalls = 50;
  int checked = 0;
  for (std::size_t index = 0; index < size() && checked < kEnoughCalls; ++index) {
    const GoFunction function = FunctionAt(index);
    for (const GoRun& run : Runs(function.inlined_calls, function.range.start)) {
      if (run.value < 0 || !function.inline_tree) continue;
      if (!InlinedCall(function, run.value)) return false;
      ++checked;
    }
  }
  return true;
}

GoFunction GoTable::FunctionAt(std::size_t index) const {
  ByteReader reader(BytesFrom(functions_, Element(functions_, 2 * index + 1)));
  const auto head = reader.Fixed<FunctionHead>();
  const std::uint32_t start_line = has_start_lines_ ? reader.Fixed<std::uint32_t>() : 0;
  const auto tail = reader.Fixed<FunctionTail>();
  const std::string_view run_tables = reader.Take(head.run_table_count * sizeof(std::uint32_t));
  const std::string_view data = reader.Take(tail.data_count * sizeof(std::uint32_t));
  if (!reader.ok()) return {};
  GoFunction function{.name = CStringAt(names_, head.name),
                      .start_line = start_line,
                      .is_top_frame = (tail.flags & kTopFrame) != 0,
                      .writes_stack_pointer = (tail.flags & kWritesStackPointer) != 0,
                      .is_assembly = (tail.flags & kAssembly) != 0,
                      .stack_depths = Runs(head.stack_depths, places_.text + head.entry),
                      .files = head.files,
                      .lines = head.lines,
                      .inlined_calls = Element(run_tables, kInlinedCallsTable),
                      .first_file = head.first_file};
  if (function.stack_depths.empty()) return {};
  function.range = {places_.text + head.entry, function.stack_depths.back().end};
  if (tail.data_count > kInlineTreeData && Element(data, kInlineTreeData) != UINT32_MAX) {
    function.inline_tree = Element(data, kInlineTreeData);
  }
  return function;
}

// Pairs of varints: the change of the value in zigzag, and the length in instructions.
std::vector<GoRun> GoTable::Runs(std::uint32_t table, std::uint64_t start) const {
  std::vector<GoRun> runs;
  if (table == 0) return runs;
  ByteReader reader(BytesFrom(runs_, table));
  for (GoRun run{.end = start, .value = -1};;) {
    const auto change = reader.Varint<std::uint32_t>();
    if (change == 0 && !runs.empty()) return runs;
    run.value += (change >> 1) ^ -(change & 1);
    run.start = run.end;
    run.end += reader.Varint<std::uint32_t>() * instruction_size_;
    if (!reader.ok()) return {};
    runs.push_back(run);
  }
}

std::string_view GoTable::FileName(const GoFunction& function, std::int32_t number) const {
  if (number < 0) return {};
  return CStringAt(file_names_,
                   Element(file_numbers_, std::uint64_t{function.first_file} + number));
}

std::optional<GoInlinedCall> GoTable::InlinedCall(const GoFunction& function,
                                                  std::int32_t number) const {
  if (number < 0 || !function.inline_tree) return std::nullopt;
  const std::uint64_t entry_size = has_start_lines_ ? 16 : 20;
  const std::string_view entry =
      BytesFrom(inline_trees_, *function.inline_tree + number * entry_size);
  const std::uint32_t name = Element(entry, has_start_lines_ ? 1 : 3);
  const GoInlinedCall call{
      .name = CStringAt(names_, name),
      .start_line = has_start_lines_ ? Element(entry, 3) : 0,
      .call_address = function.range.start + Element(entry, has_start_lines_ ? 2 : 4)};
  const bool is_sound = entry.size() >= entry_size && !call.name.empty() &&
                        (name == 0 || names_[name - 1] == '\0') &&
                        function.range.Contains(call.call_address);
  return is_sound ? std::optional(call) : std::nullopt;
}

}  // namespace pilotlight::symbols
