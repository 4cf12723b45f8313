// bcc's memleak prints a report of what is still allocated every few seconds:
//
//   [11:16:33] Top 10 stacks with outstanding allocations:
//           80 bytes in 5 allocations from stack
//                    make_node+0x6d [app]
//                    main+0x1f [app]

#include <optional>

#include "base/text.h"
#include "formats/text/bpf_frames.h"
#include "formats/text/bpf_stacks.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

constexpr std::string_view kReportHeading = " stacks with outstanding allocations:";

struct Outstanding {
  Decimal bytes;
  Decimal allocations;

  static std::optional<Outstanding> Parse(std::string_view line) {
    const auto bytes = Decimal::Parse(TakeWord(line));
    if (!bytes || TakeWord(line) != "bytes" || TakeWord(line) != "in") return std::nullopt;
    const auto allocations = Decimal::Parse(TakeWord(line));
    if (!allocations || line != "allocations from stack") return std::nullopt;
    return Outstanding{*bytes, *allocations};
  }
};

class ReportReader {
 public:
  explicit ReportReader(Importer& importer)
      : importer_(importer),
        frames_(importer),
        space_(importer.AddType("inuse_space", "bytes")),
        objects_(importer.AddType("inuse_objects", "count")) {}

  // `lines` stands on the report's heading.
  Result<> Read(LineReader& lines) {
    while (lines.NextContent()) {
      const std::string_view line = lines.line();
      // `-a` lists each allocation besides.
      if (IsBpfToolChatter(line) || line.starts_with("addr = ") || line == "done") continue;
      if (line.contains(" bytes in ")) {
        RETURN_IF_ERROR(Flush());
        importer_.At("line", lines.number());
        record_ = Outstanding::Parse(line);
        if (!record_ && lines.unfinished()) return lines.Truncated();
        if (!record_) importer_.Skip("its size is no number");
        stack_.clear();
      } else if (lines.indent().empty()) {
        importer_.At("line", lines.number());
        importer_.Skip("it is not part of a stack");
      } else if (line != "stack information lost") {
        stack_.push_back(line);
        RETURN_IF_ERROR(importer_.CheckDepth(stack_.size()));
      }
    }
    return Flush();
  }

 private:
  Result<> Flush() {
    if (!record_) return {};
    const StackId stack = importer_.AddStack(frames_.Read(stack_));
    RETURN_IF_ERROR(importer_.Add({.type = space_, .stack = stack}, record_->bytes));
    return importer_.Add({.type = objects_, .stack = stack}, record_->allocations);
  }

  Importer& importer_;
  BpfFrames frames_;
  std::uint32_t space_;
  std::uint32_t objects_;
  std::optional<Outstanding> record_;
  std::vector<std::string_view> stack_;
};

}  // namespace

bool IsMemleak(std::string_view text) { return text.substr(0, 4096).contains(kReportHeading); }

Result<> ReadMemleak(std::string_view text, Importer& importer) {
  std::uint64_t reports = 0;
  LineReader last(text);
  for (LineReader lines(text); lines.NextContent();) {
    if (!lines.line().ends_with(kReportHeading)) continue;
    ++reports;
    last = lines;
  }
  if (reports > 1) {
    importer.Note(fmt::format("of its {} reports the last was read, from line {}",
                              FormatCount(reports), last.number()));
  }
  return ReportReader(importer).Read(last);
}

}  // namespace pilotlight
