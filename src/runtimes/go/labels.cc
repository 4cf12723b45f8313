#include "runtimes/go/labels.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "runtimes/reader_source.h"

namespace pilotlight::go {
namespace {

// A text that was cut may end in part of a character.
void DropCutCharacter(std::string& text) {
  if (text.size() < kLongestGoText) return;
  for (std::size_t size = text.size(); size > text.size() - 4; --size) {
    if (IsValidUtf8(std::string_view(text).substr(0, size))) return text.resize(size);
  }
}

// Empty if it cannot be read.
std::string TakeText(ByteReader& output, const ProcessMemory& memory) {
  const auto head = output.Fixed<std::uint64_t>();
  const std::size_t size = std::min<std::size_t>(head % kGoTextElsewhere, kLongestGoText);
  std::string text = (head & kGoTextElsewhere) != 0
                         ? memory.Bytes(output.Fixed<std::uint64_t>(), size).value_or("")
                         : std::string(output.Take((size + 7) / 8 * 8).substr(0, size));
  DropCutCharacter(text);
  return text;
}

}  // namespace

void Labels::Decode(std::span<const std::uint64_t> output, ManagedStack& to) {
  ByteReader reader({reinterpret_cast<const char*>(output.data()), output.size_bytes()});
  while (!reader.rest().empty()) {
    const std::string key = TakeText(reader, memory_);
    const std::string value = TakeText(reader, memory_);
    admitted_.Add(key, value, to);
  }
}

decltype(ManagedStack::labels) Labels::Of(std::uint64_t set) {
  if (!layout_ || set == 0) return {};
  if (!context_) context_ = std::make_unique<ReaderContext>();
  const StackCopy no_stack;
  const ReaderSource source{no_stack, memory_};
  context_->source = &source;
  context_->count = 0;
  EmitGoLabels(context_.get(), &*layout_, set);
  ManagedStack decoded;
  Decode(std::vector<std::uint64_t>(context_->output, context_->output + context_->count), decoded);
  return std::move(decoded.labels);
}

}  // namespace pilotlight::go
