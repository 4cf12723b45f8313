#include "runtimes/labels/thread_labels.h"

#include "base/text.h"
#include "runtimes/labels/program_labels.h"
#include "runtimes/labels/reader.h"
#include "runtimes/labels/thread_context.h"

namespace pilotlight {
namespace {

constexpr std::string_view kAnchorSection = "pilotlight_labels";

std::string_view WithoutPadding(std::string_view text) { return text.substr(0, text.find('\0')); }

class ThreadLabels final : public Runtime {
 public:
  explicit ThreadLabels(RuntimeHost& host) : host_(host) {}

  std::string_view name() const override { return {}; }

  // A library that was loaded later may have labels of its own, beside the executable's.
  void AddBinary(const LoadedBinary& binary) override {
    if (FindThreadContext(binary, host_, layout_).value_or(false)) {
      host_.Publish(kReaderLabels, layout_);
    }
    const std::uint64_t anchor = binary.Find(kAnchorSection);
    if (anchor == 0 || layout_.count == kMaxLabelAnchors) return;
    layout_.anchors[layout_.count++] = anchor;
    host_.Publish(kReaderLabels, layout_);
  }

  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &layout_, sizeof layout_);
    ReadThreadLabels(&context);
    return kReaderLabels;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    const auto& output = sample.managed().reader_output[kReaderLabels];
    if (!output) return;
    constexpr std::size_t kSlotBytes = kLabelKeyBytes + kLabelValueBytes;
    std::string_view slots(reinterpret_cast<const char*>(output->data()), output->size() * 8);
    for (; slots.size() >= kSlotBytes; slots.remove_prefix(kSlotBytes)) {
      labels_.Add(WithoutPadding(slots.substr(0, kLabelKeyBytes)),
                  WithoutPadding(slots.substr(kLabelKeyBytes, kLabelValueBytes)), sample.managed());
    }
    if (slots.size() == kSpanWords * sizeof(std::uint64_t) &&
        slots.find_first_not_of('\0') != std::string_view::npos) {
      labels_.Add("trace_id", ToHex(slots.substr(0, 16)), sample.managed());
      labels_.Add("span_id", ToHex(slots.substr(16)), sample.managed());
    }
  }

 private:
  RuntimeHost& host_;
  LabelsLayout layout_{};
  ProgramLabels labels_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> AttachThreadLabels(const LoadedBinary& binary, RuntimeHost& host) {
  if (binary.Find(kAnchorSection) == 0) {
    LabelsLayout layout{};
    ASSIGN_OR_RETURN(const bool found, FindThreadContext(binary, host, layout));
    if (!found) return nullptr;
  }
  auto labels = std::make_unique<ThreadLabels>(host);
  labels->AddBinary(binary);
  return labels;
}

}  // namespace pilotlight
