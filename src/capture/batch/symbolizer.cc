#include "capture/batch/symbolizer.h"

#include <algorithm>

#include "base/log.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxCacheBytes = 8 << 20;
constexpr std::size_t kBytesPerAddress = 48;
constexpr Duration kKernelReloadInterval = 10min;
constexpr Duration kRetryInterval = 5min;

// A stack taken at a tracepoint ends in the frames that call our program. They say nothing about
// the task, and their time is that of the function with the tracepoint.
void DropTracingFrames(const Dictionary& dictionary, std::vector<FrameId>& stack) {
  const auto enters_tracing = [&](FrameId id) {
    const Frame frame = dictionary[id];
    if (frame.kind != FrameKind::kKernel || frame.lines.empty()) return false;
    const std::string_view function = dictionary[frame.lines.front().function];
    return function.starts_with("__traceiter_") || function.starts_with("__bpf_trace_") ||
           function.starts_with("bpf_trace_run") || function.starts_with("kprobe_");
  };
  stack.erase(std::ranges::find_if(stack, enters_tracing), stack.end());
}

// Whether the first frame, which is from the link register, called the second. Once a function has
// saved that register, it holds what the function's own last call left there, or any value at all.
bool IsCaller(const std::optional<KernelSymbols>& kernel, const Dictionary& dictionary,
              std::span<const FrameId, 2> frames) {
  if (!kernel) return false;
  const std::uint64_t call = dictionary[frames[0]].address;
  const auto caller = kernel->Find(call);
  const auto returned_to = kernel->Find(call + 1);  // Another, for a pointer to a function.
  const auto callee = kernel->Find(dictionary[frames[1]].address);
  return caller && returned_to && callee && caller->name == returned_to->name &&
         caller->name != callee->name;
}

}  // namespace

Batch Symbolizer::Symbolize(const UnsymbolizedBatch& unsymbolized, Duration timeout) {
  const std::size_t cache_bytes = cache_.MemoryBytes() + cached_addresses_ * kBytesPerAddress;
  if (cache_bytes > kMaxCacheBytes && background_.unfinished() == 0) {
    cache_ = {};
    files_.clear();
    cached_addresses_ = 0;
  }
  ForgetNameless();
  RequestSymbols(unsymbolized);
  Wait(timeout);

  const Batch& from = unsymbolized.batch;
  Batch named{.id = from.id, .range = from.range, .types = from.types, .samples = from.samples};
  const std::vector<FrameId> frames = NameFrames(from.dictionary, named.dictionary);
  Translator copy(from.dictionary, named.dictionary);
  std::vector<std::optional<StackId>> stacks(from.dictionary.stack_count());
  std::vector<FrameId> buffer;
  for (Sample& sample : named.samples) {
    std::optional<StackId>& stack = stacks[Index(sample.stack)];
    if (!stack) {
      const Stack source = from.dictionary[sample.stack];
      buffer.clear();
      for (const FrameId frame : source.frames) buffer.push_back(frames[Index(frame)]);
      if (unsymbolized.with_link_register.contains(sample.stack) &&
          !IsCaller(kernel_, from.dictionary, source.frames.last<2>())) {
        buffer.erase(buffer.end() - 2);
      }
      DropTracingFrames(named.dictionary, buffer);
      stack = named.dictionary.AddStack({buffer, source.cut});
    }
    sample.stack = *stack;
    sample.labels = copy(sample.labels);
  }
  std::vector<PendingWait> waits = unsymbolized.waits;
  for (PendingWait& wait : waits) wait.lock = frames[Index(wait.lock)];
  wait_labeler_.Label(waits, named);
  return named;
}

std::vector<FrameId> Symbolizer::NameFrames(const Dictionary& from, Dictionary& to) {
  Translator copy(from, to);
  Translator copy_cached(cache_, to);
  std::vector<FrameId> frames(from.frame_count());
  std::vector<Line> lines;
  for (std::uint32_t index = 1; index < frames.size(); ++index) {
    Frame frame = from[FrameId{index}];
    if (frame.kind == FrameKind::kKernel) {
      frames[index] = KernelFrame(frame.address, to);
      continue;
    }
    if (frame.kind != FrameKind::kNative) {
      frames[index] = copy(FrameId{index});
      continue;
    }
    lines.clear();
    for (Line line : NativeLines(from[from[frame.binary].file_id], frame.address)) {
      line.function = copy_cached(line.function);
      line.file = copy_cached(line.file);
      lines.push_back(line);
    }
    frame.binary = copy(frame.binary);
    frame.lines = lines;
    frames[index] = to.AddFrame(frame);
  }
  return frames;
}

std::vector<Names> Symbolizer::TakeLateNames(Duration timeout) {
  Wait(timeout);
  return std::exchange(late_, {});
}

// So that they are asked for again: a debug file may have been added since.
void Symbolizer::ForgetNameless() {
  const Instant now = Monotonic::now();
  if (now < next_retry_) return;
  next_retry_ = now + kRetryInterval;
  for (auto& [file_id, file] : files_) {
    cached_addresses_ -=
        std::erase_if(file.named, [](const auto& entry) { return entry.second == FrameId::kNone; });
  }
  std::erase_if(files_, [](const auto& entry) {
    return entry.second.named.empty() && entry.second.asked.empty();
  });
}

void Symbolizer::RequestSymbols(const UnsymbolizedBatch& unsymbolized) {
  const Dictionary& dictionary = unsymbolized.batch.dictionary;
  std::map<BinaryId, std::vector<ElfAddress>> wanted;
  for (std::uint32_t index = 1; index < dictionary.frame_count(); ++index) {
    const Frame frame = dictionary[FrameId{index}];
    if (frame.address == 0 || !unsymbolized.binaries.contains(frame.binary)) continue;
    const std::string_view file_id = dictionary[dictionary[frame.binary].file_id];
    auto file = files_.find(file_id);
    if (file == files_.end()) file = files_.emplace(file_id, File{}).first;
    File& known = file->second;
    const bool is_named =
        known.named.contains(frame.address) && !known.provisional.contains(frame.address);
    if (!is_named && known.asked.insert(frame.address).second) {
      wanted[frame.binary].push_back({frame.address});
    }
  }
  for (auto& [binary, addresses] : wanted) {
    struct Job {
      std::string file_id;
      std::vector<ElfAddress> addresses;
      Result<Symbolization> answer;
    };
    const auto job = std::make_shared<Job>(std::string(dictionary[dictionary[binary].file_id]),
                                           std::move(addresses));
    background_.Run(
        [this, job, open = unsymbolized.binaries.at(binary)] {
          job->answer = worker_.TrySymbolize(open->file(), job->addresses);
        },
        [this, job] { StoreAnswer(job->file_id, job->addresses, job->answer); });
  }
}

void Symbolizer::StoreAnswer(const std::string& file_id, std::span<const ElfAddress> addresses,
                             const Result<Symbolization>& answer) {
  if (!answer) LogDebug("no names from {}: {}", file_id, answer.error().message);
  File& file = files_[file_id];
  Names late{file_id};
  const bool is_final = answer ? answer->is_final : !IsTransient(answer.error());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const std::uint64_t address = addresses[index].value;
    const bool has_name = answer && !answer->addresses[index].lines.empty();
    file.asked.erase(address);
    const FrameId frame =
        has_name ? cache_.AddFrame({.lines = AddLines(cache_, answer->addresses[index].lines)})
                 : FrameId::kNone;
    if (file.named.insert_or_assign(address, frame).second) ++cached_addresses_;
    const bool was_stored_without = file.written_unnamed.erase(address) != 0 ||
                                    (is_final && file.provisional.contains(address));
    if (was_stored_without && has_name) late.addresses.push_back(answer->addresses[index]);
    if (is_final) file.provisional.erase(address);
    if (!is_final) file.provisional.insert(address);
  }
  if (!late.addresses.empty()) late_.push_back(std::move(late));
}

void Symbolizer::Wait(Duration timeout) {
  const Instant deadline = Monotonic::now() + timeout;
  while (background_.Collect(deadline - Monotonic::now())) {
  }
}

std::span<const Line> Symbolizer::NativeLines(std::string_view file_id, std::uint64_t address) {
  const auto file = files_.find(file_id);
  if (file == files_.end()) return {};
  if (const auto named = file->second.named.find(address); named != file->second.named.end()) {
    return cache_[named->second].lines;
  }
  if (file->second.asked.contains(address)) file->second.written_unnamed.insert(address);
  return {};
}

FrameId Symbolizer::KernelFrame(std::uint64_t address, Dictionary& to) {
  auto symbol = kernel_ ? kernel_->Find(address) : std::nullopt;
  // Modules come and go, but reading the whole list is costly.
  if (!symbol && Monotonic::now() >= next_kernel_load_) {
    auto loaded = KernelSymbols::Load();
    if (!loaded && next_kernel_load_ == Instant()) LogWarning("{}", loaded.error().message);
    if (loaded) kernel_ = std::move(*loaded);
    next_kernel_load_ = Monotonic::now() + kKernelReloadInterval;
    symbol = kernel_ ? kernel_->Find(address) : std::nullopt;
  }
  const bool in_module = symbol && !symbol->module.empty();
  const BinaryId binary =
      to.AddBinary("", in_module ? fmt::format("[{}]", symbol->module) : "[kernel]");
  if (!symbol) return to.AddFrame({FrameKind::kKernel, binary});
  const Line line{.function = to.AddString(symbol->name)};
  return to.AddFrame({.kind = FrameKind::kKernel, .binary = binary, .lines = {&line, 1}});
}

}  // namespace pilotlight
