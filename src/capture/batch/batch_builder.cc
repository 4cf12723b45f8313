#include "capture/batch/batch_builder.h"

#include <sys/random.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/pod_mark.h"
#include "profile/throttling.h"
#include "runtimes/process_runtimes.h"

namespace pilotlight {
namespace {

std::string HostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

// The walk starts from where the interrupt arrived. The event itself is used only if that was in
// the same function, so that the callers are certain to be its own.
RuntimeAddress Leaf(const AttributedSample& sample) {
  const auto function_of = [&](RuntimeAddress address) -> std::optional<RuntimeAddress> {
    const Space::Mapping* mapping = sample.space->Find(address);
    if (mapping == nullptr || !mapping->file) return std::nullopt;
    const auto elf = mapping->file->ToElfAddress(mapping->ToFileOffset(address));
    const auto start = elf ? mapping->file->image->table.FunctionStart(*elf) : std::nullopt;
    if (!start) return std::nullopt;
    return RuntimeAddress{address.value - elf->value + start->value};
  };
  const RuntimeAddress interrupted = sample.raw.stack->user.front();
  const auto function = function_of(sample.raw.precise_leaf);
  return function && function == function_of(interrupted) ? sample.raw.precise_leaf : interrupted;
}

// How many of the innermost frames are in the library that took the sample.
std::size_t ProbeFrames(const AttributedSample& sample) {
  const RawStack& stack = *sample.raw.stack;
  if (!stack.starts_in_probe || stack.user.empty()) return 0;
  const Space::Mapping* probe = sample.space->Find(stack.user.front());
  const auto outside = [&](RuntimeAddress frame) { return sample.space->Find(frame) != probe; };
  return std::ranges::find_if(stack.user, outside) - stack.user.begin();
}

// The link register, if it holds a kernel address that the kernel's own walk did not give.
std::optional<std::uint64_t> SkippedReturnAddress(const RawStack& stack) {
  constexpr std::uint64_t kKernelHalf = 1ULL << 55;
  constexpr std::uint64_t kSignatureBits = ~0ULL << 48;
  if (stack.kernel.empty() || (stack.kernel_link_register & kKernelHalf) == 0) return std::nullopt;
  const std::uint64_t address = stack.kernel_link_register | kSignatureBits;
  if (stack.kernel.size() > 1 && stack.kernel[1] == address) return std::nullopt;
  return address;
}

// Some servers put the request that a thread works on into its name, with its path and query.
bool IsPlainName(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  return !name.empty() && name.size() <= kLongest && IsValidUtf8(name) &&
         name.find_first_of("/?=&@'\"") == std::string_view::npos;
}

std::string WholeThreadName(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  if (sample.process->runtimes && raw.tid != 0) {
    for (const auto& runtime : sample.process->runtimes->attached()) {
      std::string name = runtime->NameOfThread(raw.tid, raw.thread_name.text());
      if (IsPlainName(name)) return name;
    }
  }
  return std::string(raw.thread_name.text());
}

}  // namespace

BatchBuilder::BatchBuilder(std::vector<ProfileType> types, Labels labels, Instant start,
                           bool marks_pods)
    : types_(std::move(types)),
      labels_(std::move(labels)),
      marks_pods_(marks_pods),
      host_(HostName()) {
  Begin(start);
}

void BatchBuilder::Begin(Instant start) {
  // Batches join up exactly, until the wall clock is stepped or has drifted.
  const Time measured = Now() - (Monotonic::now() - start);
  const Time continued = wall_start_ + (start - start_);
  wall_start_ = std::chrono::abs(measured - continued) < 5ms ? continued : measured;
  start_ = start;
  ++number_;
  current_ = {};
  current_.batch.types = types_;
  current_.batch.AddType(*KnownType(measures::kLostSamples));  // So that none reads as zero.
  std::ignore = getrandom(&current_.batch.id, sizeof current_.batch.id, 0);
  whole_batch_.clear();
  binaries_.clear();
  native_frames_.clear();
  managed_frames_.clear();
  process_labels_.clear();
  thread_labels_.clear();
}

UnsymbolizedBatch BatchBuilder::Take(Instant end) {
  UnsymbolizedBatch taken = std::move(current_);
  taken.batch.range = {wall_start_, wall_start_ + (end - start_)};
  for (const std::size_t index : whole_batch_) taken.batch.samples[index].span = end - start_;
  // Only now, since a holder's sample comes before its waiter's stack has its runtime's frames.
  for (PendingWait& wait : taken.waits) {
    const auto waiter = std::exchange(wait.info.waiter, nullptr);
    if (waiter->managed && wait.info.futex != RuntimeAddress{}) {
      wait.runtime_lock = waiter->managed->lock;
    }
  }
  Begin(end);
  return taken;
}

bool BatchBuilder::Collects(std::string_view type) const {
  return std::ranges::find(types_, type, &ProfileType::name) != types_.end();
}

void BatchBuilder::Add(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  Batch& batch = current_.batch;
  LabelSetId labels = ThreadLabels(sample);
  for (const auto& [name, value] : raw.labels) {
    labels = batch.dictionary.AddLabels({{name, value}}, labels);
  }
  const ManagedStack* managed = raw.stack->managed.get();
  if (managed != nullptr) {
    for (const auto& [name, value] : managed->labels) {
      if (!batch.dictionary.LabelValue(labels, name).empty()) continue;  // Such as by --label.
      labels = batch.dictionary.AddLabels({{name, value}}, labels);
    }
  }
  if (raw.wait) {
    const bool needs_name = raw.type != "offcpu" && !raw.wait->futex_is_foreign;
    current_.waits.push_back(
        {batch.samples.size(), *raw.wait,
         needs_name ? AddLock(*sample.space, raw.wait->futex) : FrameId::kNone});
    current_.waits.back().until = raw.time - raw.earlier + raw.span;
    if (!raw.wait->waiter) current_.waits.back().info.waiter = raw.stack;
  }
  const auto known = std::ranges::find(batch.types, raw.type, &ProfileType::name);
  const std::uint32_t type = known != batch.types.end()
                                 ? static_cast<std::uint32_t>(known - batch.types.begin())
                                 : batch.AddType(*KnownType(raw.type));  // A measure.
  batch.samples.push_back({.time = wall_start_ + (raw.time - raw.earlier - start_),
                           .span = raw.span,
                           .type = type,
                           .stack = AddStack(sample),
                           .labels = labels,
                           .value = raw.value});
}

void BatchBuilder::AddMeasure(std::string_view type, std::int64_t amount,
                              std::span<const LabelText> labels,
                              const std::shared_ptr<Process>& process) {
  Batch& batch = current_.batch;
  const ProfileType known = *KnownType(type);
  // Readers take the spans of the machine's time for when capture was running.
  if (known.aggregation == Aggregation::kGauge || type == measures::kMachineTime ||
      type == measures::kThrottledTime) {
    whole_batch_.push_back(batch.samples.size());
  }
  const LabelSetId base = process ? ProcessLabels(process) : WithOwnLabels({});
  batch.samples.push_back(
      {.time = wall_start_,
       .type = batch.AddType(known),
       .labels = labels.empty() ? base : batch.dictionary.AddLabels(labels, base),
       .value = Value::Exact(amount)});
}

void BatchBuilder::AddRuntimeMeasures() {
  for (const auto& process : processes()) {
    ProcessRuntimes* runtimes = process->runtimes.get();
    if (runtimes == nullptr) continue;
    const std::uint64_t samples = std::exchange(runtimes->samples, 0);
    const std::uint64_t unread = std::exchange(runtimes->unread_samples, 0);
    const auto add = [&](std::string_view runtime, std::string_view outcome, std::uint64_t count) {
      const std::array<LabelText, 2> labels{{{"runtime", runtime}, {"outcome", outcome}}};
      if (count != 0 && !runtime.empty()) {
        AddMeasure(measures::kRuntimeSamples, count, labels, process);
      }
    };
    for (const auto& runtime : runtimes->attached()) {
      add(runtime->name(), measures::kRuntimeRead, samples - unread);
      add(runtime->name(), measures::kRuntimeUnread, unread);
    }
    for (const auto& [runtime, reason] : runtimes->refusals()) add(runtime, reason, samples);
  }
}

std::vector<std::shared_ptr<Process>> BatchBuilder::processes() const {
  std::vector<std::shared_ptr<Process>> all;
  all.reserve(process_labels_.size());
  for (const auto& [process, labels] : process_labels_) all.push_back(process);
  return all;
}

StackId BatchBuilder::AddStack(const AttributedSample& sample) {
  RawStack& stack = *sample.raw.stack;
  const bool reusable = sample.raw.precise_leaf == RuntimeAddress{};
  if (reusable && stack.resolved.batch == number_ &&
      stack.resolved.space_version == sample.space_version) {
    return stack.resolved.id;
  }
  Dictionary& dictionary = current_.batch.dictionary;
  frames_.clear();
  if (!stack.placeholder.empty()) frames_.push_back(dictionary.AddNamedFrame(stack.placeholder));
  AddUserFrames(sample);
  for (std::size_t depth = stack.kernel.size(); depth-- > 0;) {
    const std::uint64_t address = stack.kernel[depth] - (depth == 0 ? 0 : 1);
    frames_.push_back(dictionary.AddFrame({.kind = FrameKind::kKernel, .address = address}));
  }
  const std::optional<std::uint64_t> skipped = SkippedReturnAddress(stack);
  if (skipped) {
    frames_.insert(frames_.end() - 1,
                   dictionary.AddFrame({.kind = FrameKind::kKernel, .address = *skipped - 1}));
  }
  const StackId id = dictionary.AddStack({frames_, stack.cut});
  if (skipped) current_.with_link_register.insert(id);
  if (reusable) stack.resolved = {number_, sample.space_version, id};
  return id;
}

void BatchBuilder::AddUserFrames(const AttributedSample& sample) {
  const RawStack& stack = *sample.raw.stack;
  std::span<const Placement> placements;
  if (stack.managed) placements = stack.managed->placements;
  // Adds those at this depth or farther out. True if the native frame gives way.
  const auto add_placed = [&](std::size_t depth) {
    bool replaced = false;
    while (!placements.empty() && placements.back().depth >= depth) {
      if (placements.back().frame) frames_.push_back(AddManagedFrame(placements.back().frame));
      replaced |= !placements.back().is_caller;
      placements = placements.first(placements.size() - 1);
    }
    return replaced;
  };
  add_placed(stack.user.size());
  for (std::size_t depth = stack.user.size(), hidden = ProbeFrames(sample); depth-- > hidden;) {
    if (add_placed(depth)) continue;
    const bool is_precise = depth == 0 && sample.raw.precise_leaf != RuntimeAddress{};
    frames_.push_back(AddFrame(*sample.space, is_precise ? Leaf(sample) : stack.user[depth]));
  }
}

FrameId BatchBuilder::AddManagedFrame(const std::shared_ptr<const ManagedFrame>& frame) {
  const auto [entry, added] = managed_frames_.try_emplace(frame);
  if (!added) return entry->second;
  Dictionary& dictionary = current_.batch.dictionary;
  const std::vector<Line> lines = AddLines(dictionary, frame->lines);
  return entry->second = dictionary.AddFrame({.kind = FrameKind::kManaged,
                                              .binary = dictionary.AddBinary("", frame->library),
                                              .lines = lines});
}

FrameId BatchBuilder::AddFrame(const Space& space, RuntimeAddress address) {
  Dictionary& dictionary = current_.batch.dictionary;
  const Space::Mapping* mapping = space.Find(address);
  // Such addresses mean nothing outside their process, and would give away its layout.
  if (mapping == nullptr) return dictionary.AddFrame({.kind = FrameKind::kNative});
  if (!mapping->file) {
    return dictionary.AddFrame({FrameKind::kManaged, dictionary.AddBinary("", "[anonymous code]")});
  }
  const CodeFile& file = *mapping->file;
  const auto elf = file.ToElfAddress(mapping->ToFileOffset(address));
  if (!elf) return dictionary.AddFrame({FrameKind::kNative, AddBinary(mapping->file)});
  const auto [entry, added] = native_frames_.try_emplace({&file, elf->value});
  if (!added) return entry->second;
  const ElfAddress function = file.image->table.FunctionStart(*elf).value_or(ElfAddress{});
  return entry->second = dictionary.AddFrame({.kind = FrameKind::kNative,
                                              .binary = AddBinary(mapping->file),
                                              .address = elf->value,
                                              .function_start = function.value});
}

// Only code is followed, but a binary's data comes after its code, at the same distance as in
// the file. An address that is elsewhere just finds no symbol.
FrameId BatchBuilder::AddLock(const Space& space, RuntimeAddress address) {
  constexpr std::uint64_t kFarthestData = 256 << 20;
  const auto after =
      std::ranges::upper_bound(space.mappings(), address, {}, &Space::Mapping::start);
  if (after == space.mappings().begin()) return FrameId::kNone;
  const Space::Mapping& code = *std::prev(after);
  // The data may seem to be inside the code: where that is a binary's first segment, as on arm64,
  // it is mapped at the size of the whole binary, and no record tells that the rest is unmapped.
  if (!code.file || !code.file->image || code.file->image->segments.empty() ||
      address.value > code.end.value + kFarthestData) {
    return FrameId::kNone;
  }
  const Image::Segment& segment = code.file->image->segments.back();
  const std::uint64_t elf =
      code.ToFileOffset(address).value - segment.offset.value + segment.address.value;
  return current_.batch.dictionary.AddFrame({FrameKind::kNative, AddBinary(code.file), elf});
}

BinaryId BatchBuilder::AddBinary(const std::shared_ptr<CodeFile>& file) {
  Dictionary& dictionary = current_.batch.dictionary;
  if (!file->image) return dictionary.AddBinary("", file->path);
  const auto [entry, added] = binaries_.try_emplace(file);
  if (added) {
    entry->second = dictionary.AddBinary(file->image->file_id, file->path);
    if (file->binary) current_.binaries[entry->second] = file->binary;
  }
  return entry->second;
}

LabelSetId BatchBuilder::WithOwnLabels(std::vector<LabelText> labels) {
  labels.insert(labels.end(), {{labels::kHost, host_}, {labels::kSource, "capture"}});
  for (const auto& [name, value] : labels_) labels.push_back({name, value});
  return current_.batch.dictionary.AddLabels(labels);
}

LabelSetId BatchBuilder::ProcessLabels(const std::shared_ptr<Process>& process) {
  const auto [entry, added] = process_labels_.try_emplace(process);
  if (!added) return entry->second;
  const Identity identity = process->identity.value_or(Identity{});
  const CodeFile* exe = process->exe ? process->exe->file.get() : nullptr;
  const Image* image = exe != nullptr ? exe->image.get() : nullptr;
  std::string_view exe_name = identity.exe;
  if (exe_name.empty()) exe_name = exe != nullptr ? BaseName(exe->path) : process->name.text();
  const std::string_view service = identity.ServiceName(exe_name);
  const LabelSetId found = WithOwnLabels({
      {labels::kService, service.empty() ? "unknown_service" : service},
      {labels::kExe, exe_name},
      {labels::kContainer, identity.container},
      {pod_mark::kUid, marks_pods_ ? std::string_view(identity.pod_uid) : ""},
      {pod_mark::kNamed, marks_pods_ && !identity.launch.declared_service.empty() ? "yes" : ""},
      {labels::kScript, identity.launch.script},
      {labels::kRole, identity.role.name},
      {labels::kVersion, identity.launch.version},
      {labels::kRevision, image != nullptr ? std::string_view(image->revision) : ""},
      {labels::kBuildId, image != nullptr ? std::string_view(image->file_id) : ""},
      {labels::kPid, std::to_string(process->pid)},
  });
  const bool is_known = process->identity && process->role_reads_left == 0 &&
                        (process->exe || process->is_kernel_thread);
  if (is_known) return entry->second = found;
  process_labels_.erase(entry);  // Its next sample may know better.
  return found;
}

LabelSetId BatchBuilder::ThreadLabels(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  const LabelSetId process = ProcessLabels(sample.process);
  const auto [entry, added] = thread_labels_.try_emplace({process, raw.tid, raw.thread_name.bytes});
  if (added) {
    entry->second = current_.batch.dictionary.AddLabels(
        {{labels::kTid, raw.tid == 0 ? "" : std::to_string(raw.tid)},
         {labels::kThread, WholeThreadName(sample)}},
        process);
  }
  return entry->second;
}

}  // namespace pilotlight
