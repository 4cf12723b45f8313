#include "reports/report.h"

namespace pilotlight {
namespace {

Result<> SetFlag(const Flags::Flag& flag, const std::string& text) {
  if (!flag.is_switch() || text == "true" || text == "1") return flag.set(text);
  if (text == "false" || text == "0") return {};
  return Fail(ErrorCode::kUsage, "'{}' is neither true nor false", text);
}

}  // namespace

void SelectionParameters::Declare(Flags& flags) {
  SelectionOptions::Declare(flags);
  flags
      .Add("--file", "ID", "An [opened file](api.md#opening-a-file), in place of the server's data",
           file)
      .url_only = true;
  flags
      .Add("--snapshot", "TEXT",
           "Any text. Requests with the same text and selection share one read of the samples, for "
           "up to two minutes after the last of them",
           snapshot)
      .url_only = true;
}

Result<ReportContext::Input> ReportContext::Open(const SelectionParameters& parameters) {
  auto open = open_.find(parameters.file);
  if (open == open_.end()) {
    ASSIGN_OR_RETURN(TitledSource found, find_(parameters.file));
    QueryContext query = query_;
    if (!parameters.snapshot.empty()) query.cache_key = parameters.file + "/" + parameters.snapshot;
    ASSIGN_OR_RETURN(Querier querier, Querier::Open(*found.source, std::move(query)));
    open = open_.try_emplace(parameters.file, std::move(found), std::move(querier)).first;
  }
  auto& [found, querier] = open->second;
  ASSIGN_OR_RETURN(Selection selection, querier.Resolve(parameters));
  return Input{querier, std::move(selection), found.title};
}

void Report::Declare(Flags& flags) {
  selection_.Declare(flags);
  DeclareOptions(flags);
}

Result<> Report::Set(const Parameters& parameters) {
  selection_.filter = {};  // Its flags add to it, and may have been set before.
  Flags flags;
  Declare(flags);
  for (const Flags::Flag& flag : flags.all()) {
    const std::string name = flag.parameter_name();
    std::vector<std::string> given = parameters.GetAll(name);
    if (given.empty() && flag.required) {
      return Fail(ErrorCode::kUsage, "{} needs the parameter '{}'", about().name, name);
    }
    if (!flag.many && given.size() > 1) given.resize(1);
    for (const std::string& text : given) {
      if (const Result<> set = SetFlag(flag, text); !set) {
        return Fail(ErrorCode::kUsage, "{}: {}", name, set.error().message);
      }
    }
  }
  return {};
}

void DeclareGrouping(Flags& flags, Grouping& by) {
  flags
      .AddParsed("--by", "KEY", "function (default), line, file, library, caller or label:NAME", by,
                 Grouping::Parse)
      .words = "function line file library caller";
}

void DeclareLimit(Flags& flags, std::string names, std::string help, std::size_t& limit) {
  flags.AddCount(std::move(names), "COUNT", std::move(help), limit).parameter = "n";
}

}  // namespace pilotlight
