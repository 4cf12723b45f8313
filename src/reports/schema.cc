#include "reports/schema.h"

#include <fmt/format.h>

#include <list>
#include <set>

#include "base/text.h"
#include "reports/registry.h"

namespace pilotlight {
namespace {

struct Shape {
  std::string name;
  std::string doc;
  bool optional = false;
  bool nullable = false;
  bool is_array = false;  // Of its only child.
  std::string type;       // As in TypeScript; empty for an array, or an object without a name.
  std::list<Shape> children;
};

// Visits every field, with one element in each array.
class ShapeFinder final : public FieldVisitor {
 public:
  static Shape Of(Report& report) {
    ShapeFinder finder;
    report.Describe(finder);
    return std::move(finder.root_);
  }

 private:
  Shape& shape() { return *path_.back(); }

  bool EnterField(std::string_view name, std::string_view doc, Presence presence) override {
    path_.push_back(&shape().children.emplace_back(std::string(name), std::string(doc),
                                                   presence != Presence::kAlways));
    return true;
  }
  void EnterElement(std::size_t) override { path_.push_back(&shape().children.emplace_back()); }
  void Leave() override { path_.pop_back(); }
  void BeginObject(std::string_view type_name) override { shape().type = type_name; }
  std::size_t BeginArray(std::size_t) override {
    shape().is_array = true;
    return 1;
  }
  bool VisitNull(bool) override {
    shape().nullable = true;
    return false;
  }
  void VisitBool(bool&) override { shape().type = "boolean"; }
  void VisitDouble(double&) override { shape().type = "number"; }
  void VisitDecimal(Int128&, int) override { shape().type = "number"; }
  bool VisitText(std::string&, std::span<const std::string_view> choices) override {
    shape().type =
        choices.empty() ? "string" : fmt::format("\"{}\"", fmt::join(choices, "\" | \""));
    return false;
  }

  Shape root_;
  std::vector<Shape*> path_{&root_};
};

std::string TypeScript(const Shape& shape, const std::string& indent) {
  std::string text = shape.type;
  if (shape.is_array) {
    text = fmt::format("Array<{}>", TypeScript(shape.children.front(), indent));
  } else if (text.empty()) {
    text = "{\n";
    for (const Shape& field : shape.children) {
      text += fmt::format("{}  {}{}: {};\n", indent, field.name, field.optional ? "?" : "",
                          TypeScript(field, indent + "  "));
    }
    text += indent + "}";
  }
  return shape.nullable ? text + " | null" : text;
}

void AddFieldRows(const Shape& object, const std::string& prefix, std::string& page) {
  std::vector<std::string> names;
  for (const Shape& field : object.children) {
    names.push_back(fmt::format("`{}{}`", names.empty() ? prefix : "", field.name));
    if (field.doc.empty() && &field != &object.children.back()) continue;
    page += fmt::format("| {} | {} |\n", JoinText(std::exchange(names, {}), ", "), field.doc);
    const Shape& inner = field.is_array ? field.children.front() : field;
    if (inner.type.empty() && !inner.is_array) {
      AddFieldRows(inner, prefix + field.name + (field.is_array ? "[]." : "."), page);
    }
  }
}

void AddParameterRows(std::span<const Flags::Flag> flags, std::string& page) {
  if (flags.empty()) return;
  page += "\n| Parameter | Means |\n|---|---|\n";
  for (const Flags::Flag& flag : flags) {
    page += fmt::format("| `{}` | {} |\n", flag.parameter_name(), flag.help);
  }
}

}  // namespace

std::string TypeScriptSchema() {
  Shape answers;
  std::set<std::string> parameters;
  for (const auto& report : AllReports()) {
    Flags flags;
    report->Declare(flags);
    for (const Flags::Flag& flag : flags.all()) parameters.insert(flag.parameter_name());
    Shape shape = ShapeFinder::Of(*report);
    shape.name = report->about().name;
    if (!shape.children.empty()) answers.children.push_back(std::move(shape));
  }
  return fmt::format(
      "// The output of `pilotlight generate typescript`. docs/reference.md explains each "
      "field.\n\n"
      "export interface Estimate {{\n  value: number;\n  low: number | null;\n"
      "  high: number | null;\n}}\n\nexport type Parameter =\n  | \"{}\";\n\n"
      "export interface Answers {}\n",
      fmt::join(parameters, "\"\n  | \""), TypeScript(answers, ""));
}

std::string MarkdownSchema() {
  Flags shared;
  SelectionParameters selection;
  selection.Declare(shared);
  std::string page =
      "\n## Routes\n\nEach report is a `GET` route of the [HTTP API](api.md). A command of the "
      "same "
      "name prints the same fields with `--json`. Every route takes these parameters.\n";
  AddParameterRows(shared.all(), page);
  for (const auto& report : AllReports()) {
    page += fmt::format("\n### /api/v1/{}\n\n{}.\n", report->about().name, report->about().summary);
    Flags flags;
    report->Declare(flags);
    AddParameterRows(std::span(flags.all()).subspan(shared.all().size()), page);
    const Shape shape = ShapeFinder::Of(*report);
    if (!shape.children.empty()) page += "\n| Field | Is |\n|---|---|\n";
    AddFieldRows(shape, "", page);
  }
  return page;
}

}  // namespace pilotlight
