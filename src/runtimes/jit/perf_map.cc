#include "runtimes/jit/perf_map.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::uint64_t kSmallestWriteBuffer = 512;

// Removes the first word, and the blanks after it.
template <class Number>
std::optional<Number> TakeHex(std::string_view& text) {
  std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = Trim(text.substr(word.size()));
  if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
  return ParseNumber<Number>(word, 16);
}

// Removes a line and its end. A carriage return is one too, so CRLF gives an empty line more.
std::optional<std::string_view> TakeLine(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  if (end == text.end()) return std::nullopt;
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size() + 1);
  return line;
}

// An entry's `record` and `detail` are the offset and the length of its name.
class PerfMapFormat final : public LogFormat {
 public:
  std::uint64_t Index(const Window& window, CodeIndex& index) override {
    std::string_view rest = window.bytes;
    // After a skip, or after the start of a very long line.
    if (window.offset != next_line_) {
      if (!TakeLine(rest)) return window.offset + rest.size();
    }
    while (const auto line = TakeLine(rest)) AddLine(*line, window, index);
    next_line_ = window.offset + window.bytes.size() - rest.size();
    if (rest.size() >= kMinWindowBytes) {
      AddLine(rest, window, index);
      return next_line_ + rest.size();
    }
    // A last line without its end counts for now, unless a full buffer may have cut it short.
    if (next_line_ + rest.size() == window.file_size &&
        window.file_size % kSmallestWriteBuffer != 0) {
      AddLine(rest, window, index);
    }
    return next_line_;
  }

  std::optional<LineText> Describe(RateLimitedFile& file, const CodeIndex::Entry& entry,
                                   std::uint64_t /*offset*/) const override {
    const std::string name = file.Read(entry.record, entry.detail);
    if (name.size() != entry.detail) return std::nullopt;
    return LineText{.function = RepairUtf8(name)};
  }

  bool HasLines(const CodeIndex::Entry& /*entry*/) const override { return false; }
  bool CanSkip() const override { return true; }

 private:
  static void AddLine(std::string_view line, const Window& window, CodeIndex& index) {
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = Trim(line);
    const auto start = TakeHex<std::uint64_t>(line);
    const auto size = TakeHex<std::uint32_t>(line);
    if (!start || !size || line.empty()) return;
    CodeIndex::Entry entry{
        .start = *start,
        .record = window.offset + (line.data() - window.bytes.data()),
        .since = window.written,
        .size = *size,
        .detail = static_cast<std::uint32_t>(std::min(line.size(), kLongestName))};
    // A line that is read again, now with its end, does not replace itself.
    if (const auto* known = index.Find(*start); known != nullptr && known->record == entry.record) {
      entry.since = known->since;
    }
    index.Add(entry);
  }

  std::uint64_t next_line_ = 0;
};

}  // namespace

std::unique_ptr<LogFormat> MakePerfMapFormat() { return std::make_unique<PerfMapFormat>(); }

}  // namespace pilotlight
