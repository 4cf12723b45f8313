#include <cmath>

#include "base/text.h"
#include "server/api/api.h"

namespace pilotlight::api {
namespace {

Result<Subject> SelectIn(const Call& call, std::string_view file, const SelectionText& text,
                         std::string_view prefix) {
  // The server's source outlives every request, so this pointer owns nothing.
  Origin origin{call.context.options.title, {std::shared_ptr<void>(), &call.context.source}};
  if (!file.empty()) {
    const std::shared_ptr<Origin> opened = call.context.files.Find(file);
    if (!opened) return Fail(ErrorCode::kNotFound, "that file is no longer open; open it again");
    origin = *opened;
  }
  ASSIGN_OR_RETURN(Selection selection, ResolveSelection(*origin.source, text, prefix));
  selection.query.cancel = call.request.cancel;
  return Subject{std::move(origin), std::move(selection)};
}

SelectionText SelectionTextOf(const Call& call) {
  return {call.Text("type"), call.Text("where"), call.Text("from"),
          call.Text("to"),   call.Text("focus"), call.Text("ignore")};
}

}  // namespace

Result<bool> Call::Flag(std::string_view name) const {
  const std::string text = Text(name);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0" || text.empty()) return false;
  return Fail(ErrorCode::kUsage, "{}: '{}' is neither true nor false", name, text);
}

Result<std::size_t> Call::Count(std::string_view name, std::size_t absent) const {
  const std::string text = Text(name);
  if (text.empty()) return absent;
  if (const auto count = ParseNumber<std::uint32_t>(text)) return *count;
  return Fail(ErrorCode::kUsage, "{}: '{}' is not a count, such as 20", name, text);
}

Result<std::optional<double>> Call::Number(std::string_view name) const {
  const std::string text = Text(name);
  const std::optional<double> number = ParseNumber<double>(text);
  if (text.empty() || (number && std::isfinite(*number) && *number >= 0)) return number;
  return Fail(ErrorCode::kUsage, "{}: '{}' is not a number from 0 up, such as 0.04", name, text);
}

Result<Duration> Call::Step() const {
  const std::string text = Text("step");
  Result<Duration> step = ParseDuration(text.empty() ? "0" : text);
  if (!step) return Fail(step.error().While("step"));
  return step;
}

Result<std::string> Call::Required(std::string_view name) const {
  std::string text = Text(name);
  if (text.empty())
    return Fail(ErrorCode::kUsage, "{} needs the parameter '{}'", request.path, name);
  return text;
}

Result<Pattern> Call::Regex(std::string_view name) const {
  Result<Pattern> pattern = Pattern::Compile(Text(name));
  if (!pattern) return Fail(ErrorCode::kUsage, "{}: {}", name, pattern.error().message);
  return pattern;
}

Result<Grouping> Call::By() const {
  if (Text("by").empty()) return Grouping{};
  Result<Grouping> grouping = Grouping::Parse(Text("by"));
  if (!grouping) return Fail(grouping.error().While("by"));
  return grouping;
}

Result<Subject> Call::Select() const {
  return SelectIn(*this, Text("file"), SelectionTextOf(*this), "");
}

Result<Subject> Call::SelectBase() const {
  SelectionText text = SelectionTextOf(*this);
  std::string file = Text("file");
  bool differs = false;
  const auto replace = [&](std::string& value, std::string_view name) {
    if (Text(name).empty()) return;
    value = Text(name);
    differs = true;
  };
  replace(file, "base_file");
  replace(text.where, "base_where");
  if (!Text("base_from").empty() || !Text("base_to").empty()) text.from = text.to = "";
  replace(text.from, "base_from");
  replace(text.to, "base_to");
  if (!differs) {
    return Fail(ErrorCode::kUsage,
                "nothing to compare with; give base_where, base_from, base_to or base_file");
  }
  return SelectIn(*this, file, text, "base_");
}

}  // namespace pilotlight::api
