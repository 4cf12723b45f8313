#include "server/mcp/tools.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "reports/annotate/report.h"
#include "reports/json.h"
#include "reports/registry.h"

namespace pilotlight::mcp {
namespace {

constexpr std::size_t kLongestAnswer = 12'000;

struct Tool {
  std::string_view name;
  std::string_view advice;
  bool is_text = true;
};

constexpr auto kTools = std::to_array<Tool>({
    {"findings",
     "Start here. A finding's `see` line has the type, where, from and to of its evidence, for "
     "`top`, `diff` and `annotate`."},
    {"top", "by=caller names the user's own functions, and by=label:service_name the services."},
    {"annotate", "This leads from a function to its lines."},
    {"diff", "deploy=true compares a service's last deploy. Trust only `more` and `less`."},
    {"history", "Use it to learn when something began."},
    {"check", "Use it when stacks or names look wrong."},
    {"deploys", "Each has the selectors and times of both sides, for `diff`.", false},
    {"catalog", "It lists the profile types and the time range.", false},
    {"labels", "They are what `where` selects by.", false},
});

std::unique_ptr<Report> ReportNamed(std::string_view name) {
  auto reports = AllReports();
  return std::move(
      *std::ranges::find(reports, name, [](const auto& each) { return each->about().name; }));
}

std::vector<Flags::Flag> ParametersOf(Report& report) {
  Flags flags;
  report.Declare(flags);
  std::vector<Flags::Flag> offered = flags.all();
  // These are for the page.
  std::erase_if(offered, [](const Flags::Flag& flag) {
    return flag.parameter_name().ends_with("file") || flag.parameter_name() == "snapshot";
  });
  return offered;
}

void WriteSchema(JsonWriter& json, Report& report) {
  json.BeginObject().Field("type", "object").Key("properties").BeginObject();
  for (const Flags::Flag& flag : ParametersOf(report)) {
    const char* type = flag.placeholder == "COUNT" ? "integer" : "string";
    json.Key(flag.parameter_name()).BeginObject();
    json.Field("type", flag.is_switch() ? "boolean" : type).Field("description", flag.help);
    json.EndObject();
  }
  json.EndObject().Field("additionalProperties", false).EndObject();
}

// A misspelt filter must not pass for none.
Result<> CheckNames(Report& report, const Parameters& parameters) {
  std::vector<std::string> known;
  std::ranges::transform(ParametersOf(report), std::back_inserter(known),
                         &Flags::Flag::parameter_name);
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(known, name) != 0) continue;
    return Fail(ErrorCode::kUsage, "{} has no parameter '{}'; it takes {}", report.about().name,
                name, JoinText(known, ", "));
  }
  return {};
}

std::string TextOf(Report& report) {
  // Addresses say nothing without their instructions.
  if (auto* annotate = dynamic_cast<AnnotateReport*>(&report)) annotate->result().code.clear();
  Terminal terminal(-1, Terminal::kNoWidth, /*colour=*/false);
  report.Print(terminal, "SOURCE");
  return terminal.text();
}

}  // namespace

void WriteTools(JsonWriter& json) {
  json.BeginArray();
  for (const Tool& tool : kTools) {
    const std::unique_ptr<Report> report = ReportNamed(tool.name);
    json.BeginObject().Field("name", tool.name);
    json.Field("description", fmt::format("{}. {}", report->about().summary, tool.advice));
    WriteSchema(json.Key("inputSchema"), *report);
    json.Key("annotations").BeginObject().Field("readOnlyHint", true).Field("openWorldHint", false);
    json.EndObject().EndObject();
  }
  json.EndArray();
}

bool HasTool(std::string_view name) { return std::ranges::count(kTools, name, &Tool::name) != 0; }

Result<std::string> CallTool(std::string_view name, Parameters parameters,
                             const ReportRunner& run) {
  const Tool& tool = *std::ranges::find(kTools, name, &Tool::name);
  const std::unique_ptr<Report> report = ReportNamed(name);
  RETURN_IF_ERROR(CheckNames(*report, parameters));
  if (name != "annotate") parameters.AddDefaults(report->CommandDefaults(/*json=*/false));
  parameters.AddDefaults({{"n", "20"}});
  RETURN_IF_ERROR(report->Set(parameters));
  RETURN_IF_ERROR(run(*report, parameters));

  std::string text = tool.is_text ? TextOf(*report) : ToJson(*report);
  if (text.size() > kLongestAnswer) {
    text.resize(kLongestAnswer);
    text += "\n[cut short; narrow it with where, from, focus or n]\n";
  }
  if (!tool.is_text) return text;
  for (const std::string& note : report->notes()) text += fmt::format("note: {}\n", note);
  return text;
}

}  // namespace pilotlight::mcp
