#include "capture/runtimes/go/go_runtime.h"

#include "base/bytes.h"
#include "base/text.h"
#include "capture/runtimes/go/reader.h"
#include "capture/runtimes/labels/program_labels.h"
#include "symbols/go/go_landmarks.h"

namespace pilotlight {
namespace {

namespace marks = symbols::go_landmarks;

static_assert(sizeof(GoMemory) <= sizeof(NoteTaker::memory));

constexpr std::uint64_t kFirstWithLabelSlice = 24;
constexpr std::uint64_t kFirstWithShorterGobuf = 25;

// Zero if it is absent.
std::uint64_t NumberIn(const Image& image, std::string_view landmark) {
  const auto found = image.landmarks.find(landmark);
  return found == image.landmarks.end() ? 0 : found->second.address.value;
}

// Nothing if the program never sets labels, or if there is no safe way to them.
Result<std::optional<GoLayout>> LayoutOf(const Candidate& candidate, const ProcessMemory& memory) {
  const Image& image = *candidate.image;
  const std::uint64_t release = NumberIn(image, marks::kRelease);
  GoLayout layout{.goroutine_slot = NumberIn(image, marks::kSlot),
                  .code_start = candidate.Find(marks::kCodeWithRegister),
                  .current_goroutine = release < kFirstWithShorterGobuf ? 192U : 184U,
                  .labels = NumberIn(image, marks::kLabelsOffset),
                  .labels_are_map = release < kFirstWithLabelSlice};
  if (release == 0 || layout.labels == 0) return std::nullopt;
  if (layout.code_start != 0) {
    layout.code_size = image.landmarks.find(marks::kCodeWithRegister)->second.size;
  }
  if (const std::uint64_t entry = candidate.Find(marks::kSlotEntry)) {
    const std::optional<std::uint64_t> slot = memory.Read<std::uint64_t>(entry);
    if (slot == 0) return Fail(ErrorCode::kUnavailable, "Go's library is still being loaded");
    layout.goroutine_slot = slot.value_or(0);
  }
  if (layout.goroutine_slot == 0 && layout.code_start == 0) return std::nullopt;
  return layout;
}

// A text that was cut may end in part of a character.
void DropCutCharacter(std::string& text) {
  if (text.size() < kLongestGoText) return;
  for (std::size_t size = text.size(); size > text.size() - 4; --size) {
    if (IsValidUtf8(std::string_view(text).substr(0, size))) return text.resize(size);
  }
}

class GoRuntime final : public Runtime {
 public:
  GoRuntime(std::uint64_t release, std::optional<GoLayout> layout, const ProcessMemory& memory)
      : name_(release == 0 ? "Go" : fmt::format("Go 1.{}", release)),
        layout_(layout),
        memory_(memory) {}

  std::string_view name() const override { return name_; }

  std::optional<NoteReader> TakeNotes(NoteTaker& taker, bool thread_is_still) override {
    if (!layout_ || !thread_is_still) return std::nullopt;
    std::memcpy(taker.layout, &*layout_, sizeof *layout_);
    ReadGoLabels(&taker);
    return kReaderGo;
  }

  void Weave(const RuntimeSample& sample) override {
    const auto& notes = sample.managed().notes[kReaderGo];
    if (!notes) return;
    ByteReader reader({reinterpret_cast<const char*>(notes->data()), notes->size() * 8});
    while (!reader.rest().empty()) {
      const std::string key = TakeText(reader);
      const std::string value = TakeText(reader);
      labels_.Add(key, value, sample.managed());
    }
  }

 private:
  // Empty if it cannot be read.
  std::string TakeText(ByteReader& notes) const {
    const auto head = notes.Fixed<std::uint64_t>();
    const std::size_t size = std::min<std::size_t>(head % kGoTextElsewhere, kLongestGoText);
    std::string text = (head & kGoTextElsewhere) != 0
                           ? memory_.Bytes(notes.Fixed<std::uint64_t>(), size).value_or("")
                           : std::string(notes.Take((size + 7) / 8 * 8).substr(0, size));
    DropCutCharacter(text);
    return text;
  }

  std::string name_;
  std::optional<GoLayout> layout_;
  const ProcessMemory& memory_;
  ProgramLabels labels_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> AttachGo(const Candidate& candidate, RuntimeHost& host) {
  if (candidate.image == nullptr || !candidate.image->is_go) return nullptr;
  ASSIGN_OR_RETURN(const std::optional<GoLayout> layout, LayoutOf(candidate, host.memory()));
  if (layout) host.Publish(kReaderGo, *layout);
  return std::make_unique<GoRuntime>(NumberIn(*candidate.image, marks::kRelease), layout,
                                     host.memory());
}

}  // namespace pilotlight
