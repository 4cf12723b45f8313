#include "reports/annotate/report.h"

#include "analysis/statistics/intervals.h"
#include "query/explain_empty.h"
#include "reports/annotate/source_text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kOfFunction = "Shares are of the function's total";

void DescribeCost(FieldVisitor& fields, Annotation::Cost& cost, const Value& whole,
                  std::string_view doc) {
  fields.Amount("self", cost.self);
  fields.Amount("total", cost.total);
  fields.Field("self_share", EstimateShare(cost.self, whole));
  fields.Field("total_share", EstimateShare(cost.total, whole), doc);
}

void DescribeLine(FieldVisitor& fields, Annotation::SourceLine& line, const Value& whole) {
  fields.Field("file", line.file);
  fields.Field("line", line.line);
  fields.Field("text", line.text, "The text is null where the file was not found");
  DescribeCost(fields, line.cost, whole, kOfFunction);
  fields.Objects("inlined", line.inlined, "What was inlined at the line, largest first",
                 [&](Annotation::Inlined& inlined) {
                   fields.Field("function", inlined.function);
                   fields.Field("file", inlined.file);
                   fields.Field("line", inlined.line);
                   fields.Amount("self", inlined.self, "Its innermost source");
                 });
}

void DescribeCode(FieldVisitor& fields, Annotation::Code& code, const Value& whole) {
  fields.Field("path", code.path);
  fields.Field("build_id", code.build_id);
  fields.Field("symbol", code.symbol);
  fields.Field("start", Hex{code.start}, "Where it is; the start is in hex, and 0 if unknown");
  fields.Objects("instructions", code.instructions, "By address",
                 [&](Annotation::Instruction& instruction) {
                   fields.Field("address", Hex{instruction.address});
                   fields.Field("line", Nullable(instruction.line));
                   fields.Field("text", instruction.text, "Only the command disassembles");
                   DescribeCost(fields, instruction.cost, whole, kOfFunction);
                 });
}

}  // namespace

void AnnotateReport::DeclareOptions(Flags& flags) {
  flags.Add("FUNCTION", "", "Its name, or a part that only one function has", function_).parameter =
      "function";
  flags.AddSwitch("--omit-text", "Read no source below the server's `--source-root`", omit_text_)
      .url_only = true;
}

Result<Annotation> AnnotateReport::Compute(const Input& input, ReportContext& context) {
  if (function_.empty()) return Fail(ErrorCode::kUsage, "annotate needs the parameter 'function'");
  ASSIGN_OR_RETURN(const Profile profile, input.querier.Merge(input.selection));
  if (profile.rows.empty())
    return Fail(ErrorCode::kNotFound, "{}", ExplainEmpty(input.querier, input.selection));
  ASSIGN_OR_RETURN(Annotation annotation, Annotate(profile, function_));
  if (omit_text_) return annotation;
  if (!context.source_root().empty()) {
    RETURN_IF_ERROR(AddSourceText(annotation, context.source_root()));
  } else if (!annotation.lines.empty()) {
    annotation.notes.emplace_back("to see the text, start the server with --source-root DIR");
  }
  return annotation;
}

void AnnotateReport::Describe(FieldVisitor& fields) {
  Annotation& annotation = result_;
  fields.Type(annotation.type);
  fields.Field("function", annotation.function);
  fields.Field("samples", SamplesOf(annotation.cost.total), "The full name, and its samples");
  fields.Amount("profile", annotation.all, "The whole selection");
  DescribeCost(fields, annotation.cost, annotation.all, "Shares are of the whole selection");
  fields.Notes(annotation.notes);
  const Value& whole = annotation.cost.total;
  fields.Objects("lines", annotation.lines, "By file and line",
                 [&](Annotation::SourceLine& line) { DescribeLine(fields, line, whole); });
  fields.Objects("code", annotation.code, "Each copy of the machine code, largest first",
                 [&](Annotation::Code& code) { DescribeCode(fields, code, whole); });
}

}  // namespace pilotlight
