#include "runtimes/hotspot/mounted_threads.h"

#include <algorithm>

namespace pilotlight::hotspot {
namespace {

bool IsReturnBarrier(const PhysicalFrame& frame) {
  return frame.site != nullptr && frame.site->blob->name.starts_with("StubRoutines (continuation");
}

FrozenStack FrozenStackOf(std::span<const std::uint64_t> words) {
  FrozenStack stack{.cut = Cut::kUnknownRuntime};
  while (words.size() >= 2 && words[0] != 0) {
    const auto copied = words.subspan(2, std::min(words[1], words.size() - 2));
    stack.chunks.push_back(
        {{0, {reinterpret_cast<const char*>(copied.data()), copied.size_bytes()}}, 8 * words[0]});
    stack.cut = Cut::kStackTooLarge;
    words = words.subspan(2 + copied.size());
  }
  if (!stack.chunks.empty() && !words.empty() && words[0] == 0) stack.cut = Cut::kWhole;
  return stack;
}

// The JVM keeps each JavaThread under a pthread key, which glibc stores in the thread's own block.
std::optional<std::uint32_t> FindThreadSlot(Objects& objects, Threads& threads) {
  constexpr std::uint32_t kBlockSize = 2048;
  const ObjectLayout& layout = objects.layout();
  const auto word = [&](std::uint64_t at) {
    return objects.memory().Read<std::uint64_t>(at).value_or(0);
  };
  const std::span<const std::uint64_t> all = threads.List();
  if (all.empty()) return std::nullopt;
  const std::uint64_t thread = all.front();
  const StructCopy block(objects.memory(),
                         word(word(thread + layout.thread.os_thread) + layout.os_thread.pthread),
                         kBlockSize);
  if (block.At(0) != block.address()) return std::nullopt;  // It is not the thread pointer.
  for (std::uint32_t offset = 0; offset < block.size(); offset += 8) {
    if (block.At(offset) == thread) return offset;
  }
  return std::nullopt;
}

}  // namespace

void InsertFrozenFrames(const std::optional<std::vector<std::uint64_t>>& reader_output,
                        CodeCache& code, std::size_t max_frames, Steps& steps) {
  const auto barrier = std::ranges::find_if(steps.frames, IsReturnBarrier);
  if (barrier == steps.frames.end()) return;
  const std::vector<PhysicalFrame> carrier(barrier, steps.frames.end());
  // With no frame before it, the stub is running, and some frames are on their way to the stack.
  const bool is_thawing = barrier == steps.frames.begin();
  steps.frames.erase(is_thawing ? barrier + 1 : barrier, steps.frames.end());
  steps.has_frozen_frames = true;
  const std::optional<Cut> carrier_cut = std::exchange(steps.cut, Cut::kUnknownRuntime);
  if (is_thawing || !reader_output) return;
  WalkFrozenStack(FrozenStackOf(*reader_output), code, max_frames, steps);
  if (steps.cut != Cut::kWhole) return;
  if (steps.frames.size() + carrier.size() > max_frames) {
    steps.cut = Cut::kTooDeep;
    return;
  }
  steps.frames.insert(steps.frames.end(), carrier.begin(), carrier.end());
  steps.frames[steps.frames.size() - carrier.size()].enters_continuation = true;
  steps.cut = carrier_cut;
}

std::optional<HotSpotLayout> FindReaderLayout(const Layout& layout, Objects& objects,
                                              Threads& threads) {
  Classes& classes = objects.classes();
  classes.SearchBootLoader();
  bool is_complete = true;
  const auto offset = [&](std::string_view holder, std::string_view name) {
    const auto type = classes.At(classes.Boot(holder));
    const auto found = type ? type->OffsetOf({holder, name}) : std::nullopt;
    is_complete &= found.has_value();
    return found.value_or(0);
  };
  const auto slot = FindThreadSlot(objects, threads);
  const auto chunk = classes.At(classes.Boot(Classes::kStackChunk));
  if (!slot || !chunk) return std::nullopt;
  const auto references = objects.layout().references;
  const std::uint64_t code = std::ranges::min(layout.heaps, {}, &CodeHeap::start).start;
  const HotSpotLayout found{
      .code_start = code,
      .code_size = std::ranges::max(layout.heaps, {}, &CodeHeap::end).end - code,
      .reference_base = references ? references->base : 0,
      .reference_shift = references ? references->shift : 0,
      .is_compressed = references.has_value(),
      .is_colored = objects.layout().has_colored_references,
      .thread = *slot,
      .thread_object = objects.layout().thread.object,
      .continuation = offset(Classes::kThread, "cont"),
      .tail = offset(Classes::kContinuation, "tail"),
      .parent = offset(Classes::kStackChunk, "parent"),
      .size = offset(Classes::kStackChunk, "size"),
      .sp = offset(Classes::kStackChunk, "sp"),
      .bottom = offset(Classes::kStackChunk, "bottom"),
      .frames = chunk->instance_size()};
  return is_complete ? std::optional(found) : std::nullopt;
}

}  // namespace pilotlight::hotspot
