#include "capture/sampling/bpf/stack_records.h"

#include <cstddef>

#include "capture/sampling/bpf/waits/scheduler_frames.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxKnownBytes = 2 << 20;
constexpr std::size_t kBytesPerEntry = 200;
constexpr Duration kRetirement = 500ms;

Cut CutOf(std::uint32_t end) {
  return end == kEndNoUnwindInfo ? Cut::kNoUnwindInfo
         : end == kEndUnreadable ? Cut::kUnreadableStack
         : end == kEndTooDeep    ? Cut::kTooDeep
                                 : Cut::kWhole;
}

std::unique_ptr<ManagedStack> ReaderOutputOf(const StackRecord& record) {
  if (record.readers == 0) return nullptr;
  auto managed = std::make_unique<ManagedStack>();
  const __u64* output = record.frames + record.kernel_frames + record.user_frames;
  for (int reader = 0, start = 0; reader < kReaderCount; start = record.output_ends[reader++]) {
    if ((record.readers >> reader & 1) == 0) continue;
    managed->reader_output.at(reader).emplace(output + start, output + record.output_ends[reader]);
  }
  return managed;
}

}  // namespace

RawSample SampleOf(const SampleRecord& record, std::shared_ptr<RawStack> stack) {
  return {.time = InstantFromNanos(record.time),
          .pid = static_cast<int>(record.pid),
          .tid = static_cast<int>(record.tid),
          .thread_name = ThreadName::Of({record.thread_name, sizeof record.thread_name}),
          .process_key = record.process_key,
          .stack = std::move(stack)};
}

void StackRecords::AddPage(const PageRecord& page) {
  Pages& pages = pages_[page.scratch];
  if (pages.time != page.time) pages = {page.time};  // The sample before was lost.
  pages.copy.Append({page.address}, {page.bytes, sizeof page.bytes});
}

std::shared_ptr<RawStack> StackRecords::StackOf(std::string_view record) {
  const auto& sample = *reinterpret_cast<const SampleRecord*>(record.data());
  if (sample.record == kRecordSample) {
    for (const Known* stacks : {&known_, &retiring_}) {
      if (const auto found = stacks->find(sample.stack_hash); found != stacks->end()) {
        return found->second;
      }
    }
    return nullptr;
  }

  const auto& sent = *reinterpret_cast<const StackRecord*>(record.data());
  auto stack = std::make_shared<RawStack>();
  stack->generation = sample.generation;
  stack->cut = CutOf(sent.end);
  stack->kernel.assign(sent.frames, sent.frames + sent.kernel_frames);
  if (sample.kind != kSampleWait) {
    stack->kernel_link_register = sent.kernel_link_register;
  } else if (sent.kernel_link_register != 0) {
    DropProbedFrame(sent.kernel_link_register, stack->kernel);
  }
  stack->user.reserve(sent.user_frames);
  for (const std::uint64_t address :
       std::span(sent.frames + sent.kernel_frames, sent.user_frames)) {
    stack->user.push_back({address});
  }
  stack->managed = ReaderOutputOf(sent);
  if (sent.end < kEndCopied) {
    if (stack->managed) known_bytes_ += sizeof(ManagedStack);
    known_bytes_ += kBytesPerEntry + record.size() - offsetof(StackRecord, frames);
    return known_[sample.stack_hash] = stack;
  }

  Pages pages = std::exchange(pages_[sample.scratch], {});
  stack->rest = std::make_unique<RawStack::Unfinished>(sent.state);
  if (pages.time == sample.time) stack->rest->copy = std::move(pages.copy);
  stack->rest->copy.truncated = sent.end == kEndCopiedPartly;
  return stack;
}

bool StackRecords::Rotate(Instant now) {
  if (now - rotated_ < kRetirement) return false;
  retiring_ = {};
  if (known_bytes_ < kMaxKnownBytes) return false;
  retiring_ = std::exchange(known_, {});
  known_bytes_ = 0;
  rotated_ = now;
  return true;
}

}  // namespace pilotlight
