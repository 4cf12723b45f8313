// The readers of other processes' memory. An input lists changes to a sound process.

#include "base/testing/fuzz.h"
#include "base/text.h"
#include "runtimes/go/go_runtime.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/go/heap_profile.h"
#include "runtimes/go/reader.h"
#include "runtimes/labels/thread_labels.h"
#include "runtimes/php/php_runtime.h"
#include "runtimes/php/reader.h"
#include "runtimes/python/frame_cache.h"
#include "runtimes/python/interleave.h"
#include "runtimes/python/python_runtime.h"
#include "runtimes/ruby/reader.h"
#include "runtimes/ruby/ruby_runtime.h"
#include "runtimes/testing/fake_go.h"
#include "runtimes/testing/fake_jvm.h"
#include "runtimes/testing/fake_poll.h"
#include "runtimes/testing/fake_python.h"
#include "runtimes/testing/fake_v8.h"
#include "runtimes/testing/tampered_process.h"
#include "runtimes/v8/v8_runtime.h"
#include "symbols/go/go_symbols.h"

namespace pilotlight::fuzz {
namespace {

constexpr std::uint64_t kStack = 0x900000;
// What a module has cached, and checks again, comes into play from the second on.
constexpr int kSamples = 3;

using StackWords = std::array<std::uint64_t, 32>;

// An input's first byte chooses among the versions of a runtime.
std::uint8_t TakeChoice(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  return std::exchange(bytes, bytes.substr(1)).front();
}

UserStack SampledStack(const TamperedProcess& process, const UnwindState& state,
                       const StackWords& words) {
  UserStack stack;
  stack.managed = std::make_unique<ManagedStack>();
  stack.rest = std::make_unique<UserStack::Unfinished>(process.Tampered(state));
  const StackWords copied = process.Tampered(words);
  stack.rest->copy.Append({kStack}, {reinterpret_cast<const char*>(copied.data()), sizeof copied});
  return stack;
}

// `read` runs a reader, and returns which.
template <class Read>
void RunReader(const ProcessMemory& memory, UserStack& stack, Read read) {
  const ReaderSource source{stack.rest->copy, memory};
  const auto context = std::make_unique<ReaderContext>();
  context->thread = stack.rest->state;
  context->source = &source;
  if (const std::optional<ReaderId> reader = read(*context)) {
    Require(context->count <= kMaxOutputWords);
    stack.managed->reader_output.at(*reader).emplace(context->output,
                                                     context->output + context->count);
  }
}

void CheckOutcome(const ManagedStack& managed, std::size_t native_frames) {
  for (const Placement& placement : managed.placements) {
    Require(placement.depth <= native_frames);
    if (!placement.frame) continue;
    Require(!placement.frame->lines.empty());
    for (const LineText& line : placement.frame->lines) {
      Require(IsValidUtf8(line.function) && IsValidUtf8(line.file));
    }
  }
  for (const auto& [name, value] : managed.labels) Require(IsValidUtf8(name) && IsValidUtf8(value));
}

void AttachPython(const python::FakePython& sound, TamperedProcess& process) {
  constexpr std::uint64_t kVersion = 0x1000;
  process.Put(kVersion, {3 << 24 | sound.layout.minor << 16 | 0xf0});
  const Image image{.runtime_symbols = {{"Py_GetVersion", {{kVersion}}},
                                        {"Py_Version", {{kVersion}}},
                                        {"_PyRuntime", {{python::kStart}}},
                                        {"_PyEval_EvalFrameDefault", {{kVersion}, 64}}}};
  std::ignore = python::Attach({.image = &image}, process);
}

void ReadPython(std::string_view bytes) {
  using namespace python;
  const std::uint8_t choice = TakeChoice(bytes);
  const FakePython sound(9 + choice % 6);
  TamperedProcess process(sound, bytes);
  if (choice >= 0xc0) return AttachPython(sound, process);
  FrameCache frames(sound.layout, process);
  for (int sample = 0; sample < kSamples; ++sample) {
    UserStack stack = SampledStack(process, {.thread_pointer = kSelf}, {});
    RunReader(process, stack, [&](ReaderContext& context) {
      std::memcpy(context.layout, &sound.layout, sizeof sound.layout);
      ReadPythonFrames(&context);
      return kReaderPython;
    });
    std::span<const std::uint64_t> output = *stack.managed->reader_output[kReaderPython];
    Require(!output.empty());
    PythonStack python{.too_deep = (output.back() & kPythonTooDeep) != 0};
    output = output.first(output.size() - 1);
    for (std::uint32_t call = 0; !output.empty();) {
      const RawFrame raw = RawFrame::Take(output);
      python.frames.push_back({call, frames.Find(raw).value_or(nullptr)});
      if (raw.is_entry) ++call;
    }
    const auto [loops, greenlets, cut] = process.Tampered(std::array<std::uint8_t, 3>{2});
    NativeStack native{8, static_cast<Cut>(cut % kCutCount)};
    for (std::uint32_t depth = 0; depth < native.size; ++depth) {
      if ((loops >> depth & 1) != 0) native.loops.push_back(depth);
      if (((greenlets & ~loops) >> depth & 1) != 0) native.greenlets.push_back(depth);
    }
    Interleave(python, native, stack.managed->placements);
    CheckOutcome(*stack.managed, native.size);
  }
}

// The JVM states its own offsets, so they are tampered with too, within what ReadLayout admits.
template <class Offsets>
void TamperWithOffsets(const TamperedProcess& process, Offsets& offsets) {
  using List = std::array<hotspot::Layout::Offset, sizeof offsets / 4>;
  List list = process.Tampered(std::bit_cast<List>(offsets));
  for (auto& offset : list) offset %= 2049;
  offsets = std::bit_cast<Offsets>(list);
}

void ReadJvmLayout(int version, TamperedProcess& process) {
  constexpr std::uint64_t kPlace = 8;  // Of every field, and of every static variable.
  process.Put(kPlace, {static_cast<std::uint64_t>(version)});
  static hotspot::VmTables tables{{"StubRoutines::_call_stub_return_address", kPlace},
                                  {"AbstractInterpreter::_code", kPlace},
                                  {"Abstract_VM_Version::_vm_major_version", kPlace},
                                  {"PerfMemory::_prologue", kPlace},
                                  {"PerfDataPrologue::used", 0},
                                  {"PerfDataPrologue::entry_offset", 4},
                                  {"PerfDataEntry::entry_length", 0},
                                  {"PerfDataEntry::name_offset", 4},
                                  {"PerfDataEntry::data_offset", 8}};
  // The other names are learnt from its refusals.
  constexpr std::string_view kMissing = "does not describe ";
  if (const auto layout = hotspot::ReadLayout(tables, process); !layout) {
    const std::string& message = layout.error().message;
    const std::size_t at = message.find(kMissing);
    if (at != std::string::npos) tables.emplace(message.substr(at + kMissing.size()), kPlace);
  }
  const Image image{.runtime_symbols = {{"gHotSpotVMStructs", {{kPlace}}}}};
  std::ignore = hotspot::Attach({.image = &image}, process);
}

void ReadHotSpot(std::string_view bytes) {
  using namespace hotspot;
  const std::uint8_t choice = TakeChoice(bytes);
  static const FakeJvm sound;
  TamperedProcess process(sound, bytes);
  Layout layout = FakeJvm::MakeLayout();
  layout.version = std::array{17, 21, 25}.at(choice % 3);
  if (choice >= 0xe0) return ReadJvmLayout(layout.version, process);
  layout.stub_list = kBase + 64;
  layout.queue = {0, 8, 12};
  layout.codelet = {0, 8};
  TamperWithOffsets(process, layout.blob);
  TamperWithOffsets(process, layout.nmethod);
  TamperWithOffsets(process, layout.const_method);
  TamperWithOffsets(process, layout.pool);
  TamperWithOffsets(process, layout.symbol);
  const auto runtime = MakeRuntime({std::move(layout)}, process);
  for (int sample = 0; sample < kSamples; ++sample) {
    UserStack stack = SampledStack(process,
                                   {.pc = kCode + 0x300,
                                    .sp = fuzz::kStack,
                                    .fp = fuzz::kStack + 128,
                                    .origin = choice / 3 % 2U},
                                   {0, 0, fuzz::kStack + 32, kCode + 0x100, 0, kNativeCaller});
    if (!runtime->Owns(Space{}, {stack.rest->state.pc})) continue;
    runtime->Walk({stack, Space{}, 1, Monotonic::now()});
    Require(!stack.user.empty() && stack.user.size() <= kMaxUserFrames);
    CheckOutcome(*stack.managed, stack.user.size());
  }
}

// V8 states most of its offsets too.
v8::Layout TamperedLayout(const TamperedProcess& process, v8::Layout layout, std::uint8_t choice) {
  layout.reader.script_id = (choice & 1) != 0 ? 64 : 0;
  layout.scope.flags_are_raw = layout.scope.position_first = (choice & 2) != 0;
  layout.maglev = {"5333213432103311111111111111111101111121", 10, 12, 0};
  layout.bytecode_sizes = "\1\1\2\1\1\3\1\1\5";
  layout.reader = process.Tampered(layout.reader);
  layout.type = process.Tampered(layout.type);
  layout.code = process.Tampered(layout.code);
  layout.deoptimization_index = process.Tampered(layout.deoptimization_index);
  return layout;
}

void ReadV8Heap(std::string_view bytes) {
  constexpr std::uint64_t kClosure = 0x200001;
  constexpr std::uint64_t kClosureMap = 0x300001;
  constexpr std::uint64_t kHeap = v8::FakeProcess::kBase;
  const std::uint8_t choice = TakeChoice(bytes);
  static const v8::FakeProcess sound;
  TamperedProcess process(sound, bytes);
  process.Put(kClosureMap - 1, {kHeap + 1, std::uint64_t{sound.layout.type.closure} << 32});
  process.Put(kClosure - 1, {kClosureMap, 0, 0, 0, sound.outer.shared});
  const v8::Layout layout = TamperedLayout(process, sound.layout, choice);
  const auto runtime = v8::MakeRuntime(layout, process);
  Space space;
  space.Map({{kHeap}, {kHeap + 8 * sound.words.size()}}, 0);

  // The optimised function has called itself.
  const std::uint64_t pc = sound.code_start + 40;
  const StackWords words{0,      0, 0, kClosure, kClosure, kStack + 96,
                         pc + 1, 0, 0, 0,        kClosure, kClosure};
  const UnwindState state{.pc = pc, .sp = kStack, .fp = kStack + 40, .origin = kFrameInterrupted};
  for (int sample = 0; sample < kSamples; ++sample) {
    UserStack stack = SampledStack(process, state, words);
    const TablelessFrame leaf = TablelessFrameAt(&stack.rest->state);
    const TablelessFrame caller{stack.rest->copy.Read({kStack + 48}).value_or(0) - 1, kStack + 56,
                                kStack + 96};
    stack.user = {{leaf.address}, {caller.address}};
    stack.rest->tableless_frames = {{0, leaf}, {1, caller}};
    if ((choice >> (2 + sample) & 1) == 0) {  // Else the kernel ran no reader.
      RunReader(process, stack, [&](ReaderContext& context) {
        std::memcpy(context.layout, &layout.reader, sizeof layout.reader);
        context.first_tableless = leaf;
        ReadV8(&context);
        return kReaderV8;
      });
    }
    runtime->MergeFrames({stack, space, 1, Monotonic::now()});
    CheckOutcome(*stack.managed, stack.user.size());
  }
}

// Of a thread in compiled code. Returns the innermost function, or nothing if there is none.
std::string SampleScript(Runtime& runtime, const TamperedProcess& process, std::uint64_t thread) {
  constexpr std::uint64_t kCompiled = 0x800000;
  Space space;
  space.Map({{kCompiled}, {kCompiled + 4096}}, 0);
  std::string innermost;
  for (int sample = 0; sample < kSamples; ++sample) {
    UserStack stack = SampledStack(process, {.thread_pointer = thread}, {});
    for (const std::uint64_t address : process.Tampered(std::array{kStack, kCompiled, kStack})) {
      stack.user.push_back({address});
    }
    RunReader(process, stack,
              [&](ReaderContext& context) { return runtime.RunReader(context, true); });
    runtime.MergeFrames({stack, space, 1, Monotonic::now()});
    CheckOutcome(*stack.managed, stack.user.size());
    const auto named = std::ranges::find_if(
        stack.managed->placements, [](const Placement& place) { return place.frame != nullptr; });
    if (named != stack.managed->placements.end()) innermost = named->frame->lines[0].function;
  }
  return innermost;
}

// Object#+, written in C, is called by a method in Ruby.
void ReadRuby(std::string_view bytes) {
  enum : std::uint64_t { kGlobals = 0x1000, kThread = 0x10000, kFrames = 0x20000 };
  enum : std::uint64_t { kNames = 0x30000, kPage = 0x31000, kIds = 0x32000, kPlus = 0x33000 };
  enum : std::uint64_t { kClass = 0x40000, kPath = 0x41000, kMethod = 0x42000, kScopes = 0x43000 };
  enum : std::uint64_t { kSequence = 0x50000, kBody = 0x51000, kCode = 0x52000, kLines = 0x53000 };
  const std::uint64_t version = std::array{34, 31, 32, 33, 40}.at(TakeChoice(bytes) % 5);
  const std::uint64_t frame_size = version < 33 ? 64 : 56;
  const std::uint64_t frame = kFrames + 2048 - 2 * frame_size;
  const NoMemory nothing;
  TamperedProcess process(nothing, bytes);
  process.Put(kGlobals, {version / 10 | version % 10 << 32, kClass, 600, 1 << 21, kNames});
  process.Put(kGlobals + 4096, {0, 0});  // They are searched a page at a time.
  process.Put(kNames, {7 | 1 << 13, 0, kPage});
  process.Put(kPage, {7, 0, 1024, 0, kIds});
  process.Put(kIds + 16 * std::uint64_t{'+'}, {kPlus});
  process.Put(kPlus, {5, 0, 1, '+'});
  process.Put(kClass, {2, kClass, kPath});
  process.Put(kPath, {5, 0, 6, 0x7463656a624f});
  process.Put(kThread - 8, {kThread + 16, 0, kThread + 16, kFrames, 256, frame});
  process.Put(frame, {0, 0, 0, 0, kScopes + 16});
  process.Put(frame + frame_size, {kCode + 16, 0, kSequence, 0, kScopes + 40});
  process.Put(kScopes, {kMethod, 0, kRubyCMethod | kRubyOutermostScope,  //
                        kMethod, 0, kRubyFinishes | kRubyOutermostScope});
  process.Put(kMethod, {kRubyMethodEntry, 0, 0, '+', kClass});
  process.Put(kSequence, {kRubySequence, 0, kBody});
  process.Put(kBody, {1000ULL << 32, kCode, 0, 0, 0, 0, 0, 0, kPath, kPlus, kPlus, 1, 0, 0, kLines,
                      0, 2, kLines + 8});
  process.Put(kLines, {7, 1 << 7});
  const Image image{.machine = kHostMachine,
                    .runtime_symbols = {{"ruby_api_version", {{kGlobals}}},
                                        {"rb_cObject", {{kGlobals + 8}}},
                                        {"rb_cThread", {{kGlobals + 8}}}}};
  const auto runtime = ruby::Attach({.image = &image}, process);
  const std::string innermost = runtime ? SampleScript(**runtime, process, kThread) : "";
  Require(!bytes.empty() || version < 33 || innermost == "Object#+");
}

void ReadPhp(std::string_view bytes) {
  enum : std::uint64_t { kModules = 0x1000, kLoop = 0x2000, kGlobals = 0x3000, kFrame = 0x4000 };
  enum : std::uint64_t { kFunction = 0x5000, kClass = 0x6000, kName = 0x7000, kCode = 0x8000 };
  const std::uint64_t api =
      std::array{20240924, 20210902, 20220829, 20230831, 20250925}.at(TakeChoice(bytes) % 5);
  const NoMemory nothing;
  TamperedProcess process(nothing, bytes);
  process.Put(kModules, {api << 32, kModules, kModules + 8, 1});
  process.Put(kLoop, {0});
  process.Put(kGlobals + 488, {kFrame, 0, 0, kFrame});
  process.Put(kFrame, {kCode, 0, 0, kFunction, 0, kPhpTopCall});
  process.Put(kFunction, {2, kName, kClass, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, kCode});
  process.Put(kFunction + 168, {kName, 3});
  process.Put(kClass, {0, kName});
  process.Put(kName, {0, 0, 1, 'a'});
  process.Put(kCode + 24, {4});
  const Image image{.machine = kHostMachine,
                    .runtime_symbols = {{"module_registry", {{kModules}}},
                                        {"execute_ex", {{kLoop}, 64}},
                                        {"executor_globals", {{kGlobals}}}}};
  const auto runtime = php::Attach({.image = &image}, process);
  const std::string innermost = runtime ? SampleScript(**runtime, process, 0) : "";
  Require(!bytes.empty() || innermost == "a::a");
}

// A Go program that also sets labels through our header.
void ReadLabels(std::string_view bytes) {
  namespace go_symbols = symbols::go_symbols;
  enum : std::uint64_t { kThread = 0x1000, kG = 0x2000, kM = 0x3000, kSet = 0x4000 };
  enum : std::uint64_t { kTable = 0x5000, kText = 0x6000, kAnchor = 0x7000 };
  const bool has_map = TakeChoice(bytes) % 2 == 0;
  const NoMemory nothing;
  TamperedProcess process(nothing, bytes);
  process.Put(kThread, {0, kG, kThread + 16, 1, 'k', 0, 0, 'v'});
  process.Put(kAnchor, {0x31736c6562616c70, 16});
  process.Put(kG, {0, kSet, 0, 0, 0, 0, kM});
  process.Put(kM + 192, {kG});
  process.Put(kText, {'a'});
  if (has_map) {
    process.Put(kSet, {kSet + 8, 1, 0, kTable});
    process.Put(kTable, {kGoMinFullHash, kText, 1});
    process.Put(kTable + offsetof(GoBucket, values), {kText, 1});
  } else {
    process.Put(kSet, {kTable, 1, 1});
    process.Put(kTable, {kText, 1, kText, 1});
  }
  const Image image{
      .is_go = true,
      .runtime_symbols = {{std::string(go_symbols::kRelease), {{has_map ? 23U : 24U}}},
                          {std::string(go_symbols::kSlot), {{8}}},
                          {std::string(go_symbols::kLabelsOffset), {{8}}},
                          {"pilotlight_labels", {{kAnchor}}}}};
  UserStack stack = SampledStack(process, {.thread_pointer = kThread}, {});
  for (const auto attach : {AttachGo, AttachThreadLabels}) {
    const auto runtime = *attach({.image = &image}, process);
    RunReader(process, stack,
              [&](ReaderContext& context) { return runtime->RunReader(context, true); });
    runtime->MergeFrames({stack, Space{}, 1, Monotonic::now()});
  }
  Require(!bytes.empty() || stack.managed->labels.size() == 2);
  CheckOutcome(*stack.managed, 0);
}

void PollGo(std::string_view bytes) {
  const go::FakeGo sound;
  const TamperedProcess process(sound, bytes);
  go::Functions functions(sound.program.functions, process);
  go::Labels labels(std::nullopt, process);
  go::Goroutines goroutines(sound.program, process, functions, labels);
  go::HeapProfile heap(sound.program, process, functions);
  go::CodeReader code(process, functions);
  for (int round = 0; round < kSamples; ++round) {
    FakePoll poll;
    goroutines.Report(poll);
    heap.Report(poll);
    go::NextUse({go::FakeGo::kMutex}, {{go::FakeGo::kHolder}, kStack}, {}, code, process);
  }
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"python", ReadPython}, {"hotspot", ReadHotSpot}, {"v8", ReadV8Heap}, {"labels", ReadLabels},
      {"go", PollGo},         {"ruby", ReadRuby},       {"php", ReadPhp},
  };
}

}  // namespace pilotlight::fuzz
