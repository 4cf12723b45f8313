#include "runtimes/go/go_runtime.h"

#include "base/text.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/go/heap_profile.h"
#include "runtimes/go/reader.h"
#include "symbols/go/go_symbols.h"

namespace pilotlight {
namespace {

namespace go_symbols = symbols::go_symbols;

static_assert(sizeof(GoMemory) <= sizeof(ReaderContext::memory));

constexpr std::uint64_t kFirstWithLabelSlice = 24;
constexpr std::uint64_t kFirstWithShorterGobuf = 25;
constexpr std::size_t kMaxCacheBytes = 16 << 20;

// Zero if it is absent.
std::uint64_t NumberIn(const Image& image, std::string_view symbol) {
  const auto found = image.runtime_symbols.find(symbol);
  return found == image.runtime_symbols.end() ? 0 : found->second.address.value;
}

// Nothing if the program never sets labels, or if there is no safe way to them.
Result<std::optional<GoLayout>> LayoutOf(const LoadedBinary& binary, const ProcessMemory& memory) {
  const Image& image = *binary.image;
  const std::uint64_t release = NumberIn(image, go_symbols::kRelease);
  GoLayout layout{.goroutine_slot = NumberIn(image, go_symbols::kSlot),
                  .code_start = binary.Find(go_symbols::kCodeWithRegister),
                  .current_goroutine = release < kFirstWithShorterGobuf ? 192U : 184U,
                  .labels = NumberIn(image, go_symbols::kLabelsOffset),
                  .labels_are_map = release < kFirstWithLabelSlice};
  if (release == 0 || layout.labels == 0) return std::nullopt;
  if (layout.code_start != 0) {
    layout.code_size = image.runtime_symbols.find(go_symbols::kCodeWithRegister)->second.size;
  }
  if (const std::uint64_t entry = binary.Find(go_symbols::kSlotEntry)) {
    const std::optional<std::uint64_t> slot = memory.Read<std::uint64_t>(entry);
    if (slot == 0) return Fail(ErrorCode::kUnavailable, "Go's library is still being loaded");
    layout.goroutine_slot = slot.value_or(0);
  }
  if (layout.goroutine_slot == 0 && layout.code_start == 0) return std::nullopt;
  return layout;
}

class GoRuntime final : public Runtime {
 public:
  GoRuntime(std::uint64_t release, std::optional<GoLayout> layout, const go::Program& program,
            const ProcessMemory& memory)
      : name_(release == 0 ? "Go" : fmt::format("Go 1.{}", release)),
        layout_(layout),
        labels_(layout, memory),
        program_(program),
        functions_(program.functions, memory),
        goroutines_(program_, memory, functions_, labels_),
        heap_(program_, memory, functions_) {}

  std::string_view name() const override { return name_; }

  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!layout_ || !thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &*layout_, sizeof *layout_);
    ReadGoLabels(&context);
    return kReaderGo;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    const auto& output = sample.managed().reader_output[kReaderGo];
    if (output) labels_.Decode(*output, sample.managed());
  }

  bool PollTasks(Poll& poll) override {
    if (CacheBytes() > kMaxCacheBytes) DropCaches();
    return goroutines_.Report(poll);
  }
  void PollMemory(Poll& poll) override { heap_.Report(poll); }

  std::size_t CacheBytes() const override {
    return functions_.CacheBytes() + goroutines_.CacheBytes();
  }
  void DropCaches() override {
    functions_.DropCaches();
    goroutines_.DropCaches();
  }

 private:
  std::string name_;
  std::optional<GoLayout> layout_;
  go::Labels labels_;
  go::Program program_;
  go::Functions functions_;
  go::Goroutines goroutines_;
  go::HeapProfile heap_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> AttachGo(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.image == nullptr || !binary.image->is_go) return nullptr;
  ASSIGN_OR_RETURN(const std::optional<GoLayout> layout, LayoutOf(binary, host.memory()));
  if (layout) host.Publish(kReaderGo, *layout);
  return std::make_unique<GoRuntime>(NumberIn(*binary.image, go_symbols::kRelease), layout,
                                     go::Program::Of(binary), host.memory());
}

}  // namespace pilotlight
