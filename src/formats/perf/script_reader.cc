#include <algorithm>

#include "base/text.h"
#include "formats/perf/events.h"
#include "formats/perf/script.h"
#include "formats/perf/script_layout.h"
#include "formats/perf/script_lines.h"
#include "formats/protobuf/locations.h"
#include "formats/text/lines.h"
#include "formats/text_cache.h"

namespace pilotlight {
namespace {

// perf puts a tab before frames, and pads the names of threads with spaces. Where an editor has
// changed that, a line's content decides.
std::optional<PerfHeading> ParseHeading(const LineReader& lines) {
  if (lines.indent().starts_with('\t') && IsHexDigits(lines.line().substr(0, 1)) &&
      lines.line().ends_with(')') && !lines.line().contains(": ")) {
    return std::nullopt;
  }
  const auto heading = PerfHeading::Parse(lines.line());
  return heading && (heading->has_time_or_event() || lines.indent().empty()) ? heading
                                                                             : std::nullopt;
}

class ScriptReader {
 public:
  ScriptReader(std::string_view text, Importer& importer)
      : lines_(text), layout_(FindPerfLayout(text)), importer_(importer), events_(importer) {}

  Result<> Read() {
    for (; lines_.Next(); after_blank_ = lines_.line().empty()) {
      if (layout_ == PerfLayout::kBareStacks) RETURN_IF_ERROR(FollowBlankLines());
      if (lines_.line().empty()) continue;
      importer_.At("line", lines_.number());
      // Nearly every line is a frame that was seen before.
      if (const FrameId* known = known_frames_.Find(lines_.line()); known != nullptr && heading_) {
        frames_.push_back(*known);
      } else {
        RETURN_IF_ERROR(ReadNewLine());
      }
    }
    return EndSample();
  }

 private:
  Result<> FollowBlankLines() {
    if (lines_.line().empty()) return EndSample();
    return !heading_ && IsPaddedFrame(lines_) ? BeginSample({}) : Result<>();
  }

  Result<> ReadNewLine() {
    const std::string_view line = lines_.line();
    const auto heading = ReadHeading();
    // A thread's name can begin with '#' too.
    if (lines_.is_comment() && (!heading || !heading->time || IsBlank(line[1]))) return {};
    if (heading) return BeginSample(*heading);
    if (layout_ == PerfLayout::kHeadedStacks && after_blank_ && !IsPaddedFrame(lines_) &&
        NextIsPaddedFrame()) {
      return has_times_ ? SkipSample() : BeginSample(PerfHeading::ParseKnown(line));
    }
    const auto frame = PerfFrameLine::Parse(line);
    const bool is_frame = frame && (frame->has_path_field || !lines_.indent().empty());
    if (lines_.unfinished() && !lines_.indent().empty() &&
        (!is_frame || (has_paths_ && !frame->has_path_field))) {
      return lines_.Truncated();
    }
    if (is_frame && heading_) {
      has_paths_ |= frame->has_path_field;
      frames_.push_back(known_frames_.Get(line, [&] { return AddFrame(*frame); }));
    } else if (lines_.indent().empty() || !heading_ || !IsPerfDetail(line)) {
      importer_.Skip(is_frame ? "it is a frame outside any sample"
                              : "it is no sample and no frame");
    }
    return importer_.CheckDepth(frames_.size());
  }

  std::optional<PerfHeading> ReadHeading() const {
    if (layout_ == PerfLayout::kBareStacks) return std::nullopt;
    auto heading = ParseHeading(lines_);
    if (layout_ != PerfLayout::kLineForEachSample || (heading && heading->time)) return heading;
    const std::string_view frame = FromPaddedAddress(lines_);
    if (frame.empty()) return std::nullopt;
    heading = PerfHeading::ParseKnown(TrimEnd({lines_.line().data(), frame.data()}));
    heading->rest = frame;
    return heading;
  }

  bool NextIsPaddedFrame() const {
    LineReader ahead = lines_;
    return ahead.Next() && IsPaddedFrame(ahead);
  }

  Result<> BeginSample(const PerfHeading& heading) {
    RETURN_IF_ERROR(EndSample());
    if (lines_.unfinished() && has_stacks_) return lines_.Truncated();
    heading_ = heading;
    heading_line_ = lines_.number();
    has_times_ |= heading.time.has_value();
    return {};
  }

  // Or its frames would lengthen the stack before it.
  Result<> SkipSample() {
    importer_.Skip("its first line is damaged");
    while (NextIsPaddedFrame()) lines_.Next();
    return EndSample();
  }

  Result<> EndSample() {
    if (!heading_) return {};
    const PerfHeading heading = *std::exchange(heading_, std::nullopt);
    importer_.At("line", heading_line_);
    if (heading.event.starts_with("PERF_RECORD_") || heading.rest.starts_with("PERF_RECORD_")) {
      frames_.clear();
      return {};
    }
    if (frames_.empty() && !heading.has_time_or_event() && heading.rest.empty()) {
      importer_.Skip("it is no sample and no frame");
      return {};
    }
    has_stacks_ |= !frames_.empty();
    if (frames_.empty()) {
      if (const auto own = PerfFrameLine::Parse(heading.rest)) frames_.push_back(AddFrame(*own));
    }
    std::ranges::reverse(frames_);
    const Sample sample{.time = Time(heading.time.value_or(Duration())),
                        .stack = importer_.AddStack(frames_),
                        .labels = threads_.Get(heading.identity, [&] {
                          return importer_.AddThread(heading.thread, heading.pid, heading.tid);
                        })};
    frames_.clear();
    return events_.Add(heading.event, heading.period, sample);
  }

  // The address is not kept: perf's versions differ in whether it is the file's or the process's.
  FrameId AddFrame(const PerfFrameLine& text) {
    const bool jitted = BaseName(text.path).starts_with("perf-") && text.path.ends_with(".map");
    Frame frame{.kind = jitted ? FrameKind::kManaged : FrameKind::kNamed,
                .binary = importer_.AddBinary("", jitted ? "" : text.path)};
    if (IsKernelPath(text.path) || IsKernelAddress(text.address)) frame.kind = FrameKind::kKernel;

    // Java's perf-map-agent writes "Outer::run->Inner::step" for inlined methods.
    std::vector<Line> lines;
    const bool has_inlines = jitted && text.symbol.contains("::");
    for (std::string_view rest = text.symbol; !rest.empty();) {
      const std::string_view name = rest.substr(0, has_inlines ? rest.find("->") : rest.size());
      rest.remove_prefix(std::min(name.size() + 2, rest.size()));
      lines.push_back(
          {.function = importer_.AddText(name), .inlined = text.inlined || !lines.empty()});
      if (!importer_.CheckDepth(lines.size())) break;
    }
    frame.lines = lines;
    return importer_.AddFrame(frame);
  }

  LineReader lines_;
  std::optional<PerfLayout> layout_;
  Importer& importer_;
  PerfEvents events_;
  TextCache<FrameId> known_frames_;
  TextCache<LabelSetId> threads_;
  std::optional<PerfHeading> heading_;  // Of the sample being read.
  std::uint64_t heading_line_ = 0;
  std::vector<FrameId> frames_;  // Leaf first.
  bool after_blank_ = true;
  bool has_times_ = false;
  bool has_stacks_ = false;
  bool has_paths_ = false;
};

}  // namespace

bool IsPerfScript(std::string_view text) {
  constexpr int kLinesToSniff = 200;
  bool after_heading = false;
  LineReader lines(text);
  for (int seen = 0; seen < kLinesToSniff && lines.NextContent(); ++seen) {
    const auto heading = ParseHeading(lines);
    if (heading && heading->time && !heading->tid.empty() && !heading->event.empty()) return true;
    const auto frame = PerfFrameLine::Parse(heading ? heading->rest : lines.line());
    if (frame &&
        (heading ? frame->has_path_field
                 : after_heading && (frame->has_path_field || lines.indent().starts_with('\t')))) {
      return true;
    }
    after_heading = heading && (heading->has_time_or_event() || !lines.line().contains(';'));
  }
  return FindPerfLayout(text).has_value();
}

Result<> ReadPerfScript(std::string_view text, Importer& importer) {
  return ScriptReader(text, importer).Read();
}

}  // namespace pilotlight
