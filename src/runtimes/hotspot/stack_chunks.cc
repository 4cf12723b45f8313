#include "runtimes/hotspot/stack_chunks.h"

#include <algorithm>

namespace pilotlight::hotspot {
namespace {

constexpr Field kTail{Classes::kContinuation, "tail"};
constexpr Field kParent{Classes::kStackChunk, "parent"};
constexpr Field kSize{Classes::kStackChunk, "size"};  // These are in words.
constexpr Field kSp{Classes::kStackChunk, "sp"};
constexpr Field kBottom{Classes::kStackChunk, "bottom"};

constexpr std::size_t kMaxChunks = 64;
constexpr std::uint64_t kMaxBytes = 128 << 10;
constexpr std::uint64_t kLinkage = 16;  // The saved rbp and the return address.

// How far below rbp an interpreted frame has these.
enum { kSenderSpSlot = 8, kMethodSlot = 24, kLocalsSlot = 56, kBytecodeSlot = 64 };

std::optional<Cut> WalkChunk(const StackChunk& chunk, CodeCache& code, std::size_t max_frames,
                             std::vector<PhysicalFrame>& frames) {
  const StructCopy& bytes = chunk.bytes;
  // An interpreted callee takes room for its locals from its caller, whose own frame then starts at
  // `own_sp`.
  for (std::uint64_t sp = kLinkage, own_sp = sp; sp < chunk.end;) {
    if (frames.size() >= max_frames) return Cut::kTooDeep;
    if (sp > bytes.size()) return Cut::kStackTooLarge;
    PhysicalFrame frame{bytes.At(sp - 8)};
    frame.site = code.Find(frame.pc, false);
    if (frame.site == nullptr) return Cut::kUnknownRuntime;
    const std::shared_ptr<Blob> blob = frame.site->blob;
    const std::uint64_t before = sp;
    if (blob->kind == Blob::Kind::kInterpreter) {
      const std::uint64_t fp = sp - kLinkage + 8 * bytes.At(sp - kLinkage);
      if (fp > bytes.size()) return Cut::kUnknownRuntime;
      frame.method_address = bytes.At(fp - kMethodSlot);
      frame.saved_bytecode = bytes.At(fp - kBytecodeSlot);
      const bool is_last = fp + 8 * bytes.At(fp - kLocalsSlot) + 8 >= chunk.end;
      own_sp = fp + 8 * bytes.At(fp - kSenderSpSlot);
      sp = is_last ? chunk.end : fp + kLinkage;
    } else {
      if (std::ranges::count(blob->deopt_handlers, frame.pc) != 0 && !frame.site->is_call) {
        frame.pc = bytes.At(own_sp + blob->original_pc_slot);
        frame.site = code.Find(frame.pc, false);
      }
      if (frame.site == nullptr || frame.site->blob != blob ||
          (blob->kind == Blob::Kind::kCompiled && !frame.site->is_call)) {
        return Cut::kUnknownRuntime;
      }
      sp = own_sp += blob->frame_size;
    }
    if (sp <= before) return Cut::kUnknownRuntime;
    frames.push_back(std::move(frame));
  }
  return std::nullopt;
}

}  // namespace

FrozenStack ReadFrozenStack(Objects& objects, const Object& continuation) {
  FrozenStack stack;
  std::uint64_t bytes_left = kMaxBytes;
  std::uint64_t next = objects.Reference(continuation, kTail);
  for (std::size_t count = 0; next != 0; ++count) {
    const Object chunk = objects.At(next);
    const std::uint64_t sp = 8ULL * chunk.Number<std::uint32_t>(kSp);
    const std::uint64_t bottom = 8ULL * chunk.Number<std::uint32_t>(kBottom);
    const std::uint64_t size = 8ULL * chunk.Number<std::uint32_t>(kSize);
    if (sp < kLinkage || bottom > size) return {std::move(stack.chunks), Cut::kUnknownRuntime};
    if (count == kMaxChunks || bytes_left == 0) return {std::move(stack.chunks), Cut::kTooDeep};
    next = objects.Reference(chunk, kParent);
    if (sp >= bottom) continue;
    const std::uint64_t frames = chunk.address() + chunk.type->instance_size();
    const std::uint64_t wanted = std::min(size - sp + kLinkage, bytes_left);
    stack.chunks.push_back(
        {{objects.memory(), frames + sp - kLinkage, wanted}, bottom - sp + kLinkage});
    bytes_left -= wanted;
  }
  return stack;
}

void WalkFrozenStack(const FrozenStack& stack, CodeCache& code, std::size_t max_frames,
                     Steps& steps) {
  for (const StackChunk& chunk : stack.chunks) {
    steps.cut = WalkChunk(chunk, code, max_frames, steps.frames);
    if (steps.cut) return;
  }
  steps.cut = stack.cut;
}

}  // namespace pilotlight::hotspot
