#include "runtimes/python/versions.h"

#include <pthread.h>

#include <array>

#include "runtimes/python/object_layout.h"

namespace pilotlight::python {
namespace {

constexpr std::uint64_t kOldestMinor = 9;
constexpr std::uint64_t kNewestMinor = 14;

// One offset in each version from the oldest to the newest, for 64-bit builds with the GIL.
// tests/slow/runtimes/test_python_versions.py tries each.
using ByVersion = std::array<std::uint16_t, kNewestMinor - kOldestMinor + 1>;

struct Field {
  __u64 PythonLayout::* member;
  ByVersion offsets;
};

// clang-format off
constexpr auto kFields = std::to_array<Field>({
    //                                    3.9 3.10 3.11 3.12 3.13 3.14
    {&PythonLayout::interpreter_threads, {  8,   8,  16,  72,   0,   0}},
    {&PythonLayout::thread_id,           {176, 176, 152, 136, 152, 152}},
    {&PythonLayout::thread_frame,        { 24,  24,  56,  56,  72,  72}},
    {&PythonLayout::cframe_frame,        {  0,   0,   8,   0,   0,   0}},
    {&PythonLayout::frame_size,          {112, 104,  72,  72,  72,  80}},
    {&PythonLayout::frame_previous,      { 24,  24,  48,   8,   8,   8}},
    {&PythonLayout::frame_code,          { 32,  32,  32,   0,   0,   0}},
    {&PythonLayout::frame_instruction,   {104,  96,  56,  56,  56,  56}},
    {&PythonLayout::frame_role,          {  0,   0,  68,  70,  70,  74}},
    {&PythonLayout::frame_globals,       { 48,  48,   8,  24,  24,  24}},
    {&PythonLayout::frame_locals,        {360, 352,  72,  72,  72,  80}},
    {&PythonLayout::code_flags,          { 36,  36,  48,  48,  48,  48}},
    {&PythonLayout::code_first_line,     { 40,  40,  72,  68,  68,  68}},
    {&PythonLayout::code_version,        {  0,   0,   0,  92,  92,  92}},
    {&PythonLayout::code_file,           {104, 104, 112, 112, 112, 112}},
    {&PythonLayout::code_name,           {112, 112, 128, 128, 128, 128}},
    {&PythonLayout::code_lines,          {120, 120, 136, 136, 136, 136}},
    {&PythonLayout::code_instructions,   {  0,   0, 184, 192, 200, 208}},
    {&PythonLayout::ascii_header,        { 48,  48,  48,  40,  40,  40}},
    {&PythonLayout::unicode_header,      { 72,  72,  72,  56,  56,  56}},
});
constexpr ByVersion kRuntimeInterpreters { 32,  32,  40,  40,   0,   0};
constexpr ByVersion kRuntimeGil          {352, 352, 360,   0,   0,   0};
constexpr ByVersion kInterpreterGil      {  0,   0,   0, 384,  16,  16};
constexpr ByVersion kInterpreterModules  {856, 856, 888, 944,   0,   0};
constexpr ByVersion kInterpreterCollects {816, 816, 848, 312,   0,   0};

constexpr ByVersion kTypeKeys            {864, 872, 872, 880, 880, 880};
constexpr ByVersion kFunctionName        { 64,  32,  32,  32,  32,  32};
constexpr ByVersion kGeneratorFrame      { 16,  16,  80,  72,  72,  72};
constexpr ByVersion kGeneratorState      {116, 108,  75,  67,  67,  67};  // Up to 3.10 in the frame.
constexpr ByVersion kFrameTop            { 72,  80,  64,  64,  64,  64};
constexpr ByVersion kFrameBlocks         {112, 104,   0,   0,   0,   0};
constexpr ByVersion kCodeLocalCount      {  0,   0,  76,  72,  72,  72};
constexpr ByVersion kThreadTasks         {  0,   0,   0,   0,   0, 880};
// clang-format on

// From 3.13 on, _PyRuntime starts with a table of offsets. These are positions in it, in words.
struct DebugTable {
  std::size_t interpreters, interpreter_next, interpreter_threads, interpreter_gil;
  std::size_t thread_frame, thread_id, frame_owner, code_instructions;
  std::size_t interpreter_gc, interpreter_modules, gc_collecting;
};
constexpr DebugTable kTableOf313{5, 8, 9, 14, 23, 24, 33, 43, 10, 11, 72};
constexpr DebugTable kTableOf314{5, 8, 9, 15, 26, 27, 36, 48, 11, 12, 82};
constexpr std::size_t kTableFreeThreaded = 2;

// Four words, then two pairs of a condition variable and a mutex.
constexpr std::uint64_t kGilSize = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));

std::unexpected<Error> Starting() { return Fail(ErrorCode::kUnavailable, "CPython is starting"); }

Result<std::uint64_t> MinorVersion(const LoadedBinary& binary, const ProcessMemory& memory) {
  constexpr std::uint32_t kFinalRelease = 0xf;
  const std::uint64_t address = binary.Find("Py_Version");
  if (address == 0) {
    // Before 3.11, only the functions that each version added tell which it is.
    if (binary.Find("Py_NewRef") != 0) return 10;
    if (binary.Find("PyFrame_GetCode") != 0) return 9;
    return Fail("this version is older than 3.{}", kOldestMinor);
  }
  const std::uint32_t version = memory.Read<std::uint32_t>(address).value_or(0);
  if (version == 0) return Starting();
  const std::uint32_t major = version >> 24;
  const std::uint32_t minor = version >> 16 & 0xff;
  if (major != 3 || minor < kOldestMinor || minor > kNewestMinor) {
    return Fail("version {}.{} is not one of 3.{} to 3.{}", major, minor, kOldestMinor,
                kNewestMinor);
  }
  if ((version >> 4 & 0xf) != kFinalRelease) return Fail("this is a pre-release of 3.{}", minor);
  return minor;
}

void AdjustToFreeThreading(PythonLayout& layout) {
  layout.header_growth = 16;
  if (layout.minor < 14) return;
  layout.text_state_shift = 6;
  layout.code_copies = layout.code_instructions;
  layout.code_instructions += 8;
  layout.frame_role += 4;
}

// The interpreter's own state changes even between patch releases, so those offsets are taken from
// the table. The others must be as we know them.
Result<> ApplyDebugTable(std::uint64_t runtime, const ProcessMemory& memory, PythonLayout& layout) {
  const auto words = memory.Read<std::array<std::uint64_t, 96>>(runtime);
  if (!words || std::memcmp(words->data(), "xdebugpy", 8) != 0) return Starting();
  const auto& table = *words;
  if (table[kTableFreeThreaded] != 0) AdjustToFreeThreading(layout);
  const DebugTable& at = layout.minor == 13 ? kTableOf313 : kTableOf314;
  if (table[at.thread_frame] != layout.thread_frame || table[at.thread_id] != layout.thread_id ||
      table[at.frame_owner] != layout.frame_role ||
      table[at.code_instructions] != layout.code_instructions + layout.header_growth ||
      table[at.interpreter_gil] != kInterpreterGil[layout.minor - kOldestMinor]) {
    return Fail("this build of 3.{} lays out its structures in an unknown way", layout.minor);
  }
  layout.interpreters = runtime + table[at.interpreters];
  layout.interpreter_next = table[at.interpreter_next];
  layout.interpreter_threads = table[at.interpreter_threads];
  layout.modules = table[at.interpreter_modules];
  // The size of the collector's state comes just before.
  if (table[at.gc_collecting] < table[at.gc_collecting - 1]) {
    layout.collecting = table[at.interpreter_gc] + table[at.gc_collecting];
  }
  return {};
}

// CPython keeps each thread's state under a pthread key. glibc has the first 32 keys' values inside
// the thread's descriptor, in pairs of words, followed by a pointer to the first pair.
std::uint64_t FindStateSlot(const PythonLayout& layout, std::uint64_t interpreter,
                            const ProcessMemory& memory) {
  if (kHostMachine != Machine::kX86) return 0;  // Elsewhere that is not at the thread pointer.
  constexpr std::size_t kBlockWords = 64;
  constexpr int kMaxTries = 8;
  const auto word = [&](std::uint64_t at) { return memory.Read<std::uint64_t>(at).value_or(0); };
  std::uint64_t thread = word(interpreter + layout.interpreter_threads);
  for (int tries = 0; thread != 0 && tries < kMaxTries; ++tries) {
    const std::uint64_t self = word(thread + layout.thread_id);
    const auto words = memory.Read<std::array<std::uint64_t, 192>>(self);
    for (std::size_t block = 0; words && block + kBlockWords < words->size(); ++block) {
      if ((*words)[block + kBlockWords] != self + 8 * block) continue;
      for (std::size_t slot = block + 1; slot < block + kBlockWords; slot += 2) {
        if ((*words)[slot] == thread) return 8 * slot;
      }
    }
    thread = word(thread + kPyThreadNext);
  }
  return 0;
}

}  // namespace

bool IsCPython(const LoadedBinary& binary) { return binary.Find("Py_GetVersion") != 0; }

std::optional<PythonLayout> FixedLayout(std::uint64_t minor) {
  if (minor < kOldestMinor || minor > kNewestMinor) return std::nullopt;
  PythonLayout layout{.minor = minor, .gil_size = kGilSize};
  for (const Field& field : kFields) layout.*field.member = field.offsets[minor - kOldestMinor];
  return layout;
}

ObjectLayout ObjectLayoutOf(std::uint64_t minor) {
  const std::size_t column = minor - kOldestMinor;
  return {kTypeKeys.at(column),       kFunctionName.at(column), kGeneratorFrame.at(column),
          kGeneratorState.at(column), kFrameTop.at(column),     kFrameBlocks.at(column),
          kCodeLocalCount.at(column), kThreadTasks.at(column)};
}

Result<PythonLayout> FindLayout(const LoadedBinary& binary, const ProcessMemory& memory) {
  if (binary.image->machine != kHostMachine) return Fail("this build is for another machine");
  ASSIGN_OR_RETURN(const std::uint64_t minor, MinorVersion(binary, memory));
  if (binary.Find("_Py_NegativeRefcount") != 0) return Fail("this is a debug build");
  const std::uint64_t runtime = binary.Find("_PyRuntime");
  if (runtime == 0) return Fail("this build does not export _PyRuntime");

  const std::size_t column = minor - kOldestMinor;
  const auto word = [&](std::uint64_t at) { return memory.Read<std::uint64_t>(at).value_or(0); };
  PythonLayout layout = *FixedLayout(minor);
  layout.interpreters = runtime + kRuntimeInterpreters[column];
  layout.modules = kInterpreterModules[column];
  layout.collecting = kInterpreterCollects[column];
  if (minor >= 13) RETURN_IF_ERROR(ApplyDebugTable(runtime, memory, layout));
  const std::uint64_t main = word(layout.interpreters + 8);
  if (main == 0) return Starting();
  layout.modules += main;
  if (layout.collecting != 0) layout.collecting += main;
  layout.gil = minor >= 12 ? word(main + kInterpreterGil[column]) : runtime + kRuntimeGil[column];
  const std::uint64_t first_thread =
      layout.header_growth == 0 ? layout.gil + kPyGilHolder : main + layout.interpreter_threads;
  if (layout.gil == 0 || word(first_thread) == 0) return Starting();
  layout.state_slot = FindStateSlot(layout, main, memory);
  return layout;
}

}  // namespace pilotlight::python
