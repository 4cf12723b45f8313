#include "runtimes/labels/thread_context.h"

#include "base/file.h"
#include "symbols/thread_context.h"

namespace pilotlight {
namespace {

// Static thread-local storage is nearer to the thread pointer than this, and no heap is as low.
constexpr std::int64_t kNear = 1 << 22;

// `address` has a module's number and an offset in its block. glibc's table of modules has two
// words for each, and musl's one.
bool UseModule(std::uint64_t address, const RuntimeHost& host, LabelsLayout& layout) {
  const auto index = host.memory().Read<std::array<std::uint64_t, 2>>(address);
  if (!index || (*index)[0] == 0 || (*index)[0] >= kNear) return false;
  const bool is_musl =
      ReadFile(fmt::format("/proc/{}/maps", host.pid())).value_or("").contains("/ld-musl-");
  layout.context_entry = (*index)[0] * (is_musl ? 8 : 16);
  layout.context_offset = (*index)[1];
  layout.module_table = kHostMachine == Machine::kX86 ? 8 : (is_musl ? -8 : 0);
  return true;
}

}  // namespace

Result<bool> FindThreadContext(const LoadedBinary& binary, const RuntimeHost& host,
                               LabelsLayout& layout) {
  if (layout.context_offset != 0 || layout.context_entry != 0) return false;
  if (const std::uint64_t offset = binary.Find(symbols::kThreadContextOffset); offset != 0) {
    layout.context_offset = offset - binary.bias;
    return true;
  }
  std::uint64_t index = binary.Find(symbols::kThreadContextIndex);
  std::uint64_t slot = binary.Find(symbols::kThreadContextSlot);
  // A descriptor's second word is the offset, or else points to a module and an offset.
  if (const std::uint64_t descriptor = binary.Find(symbols::kThreadContextDescriptor);
      descriptor != 0) {
    slot = descriptor + 8;
  }
  if (slot == 0 && index == 0) return false;
  if (const auto word = slot != 0 ? host.memory().Read<std::int64_t>(slot).value_or(0) : 0;
      word != 0) {
    if (-kNear < word && word < kNear) {
      layout.context_offset = word;
      return true;
    }
    index = word;
  }
  if (UseModule(index, host, layout)) return true;
  return Fail(ErrorCode::kUnavailable, "the tracer's library is still being loaded");
}

}  // namespace pilotlight
