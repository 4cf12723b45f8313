#include "cli/reading/report_command.h"

#include <unistd.h>

#include "base/log.h"
#include "cli/credentials.h"
#include "cli/reading/run_report.h"
#include "reports/json.h"
#include "reports/registry.h"

namespace pilotlight {
namespace {

const bool kRegistration = [] {
  for (const auto& [make, example] : Registry()) {
    if (!example.empty()) AllCommands().push_back(std::make_unique<ReportCommand>(make(), example));
  }
  return true;
}();

}  // namespace

Command::About ReportCommand::about() const {
  return {Group::kRead, report_->about().name, report_->about().summary, example_};
}

void ReportCommand::Declare(Flags& flags) {
  DeclareSource(flags);
  DeclareOptions(flags);
  DeclareJson(flags);
}

void ReportCommand::DeclareSource(Flags& flags) {
  flags.Add("SOURCE", "",
            "A recording, a store, a server's URL or a profile in another format (profile.pilot)",
            source_);
}

// Each flag is checked at once, so that an error names it, and is kept as a parameter for a server.
void ReportCommand::DeclareOptions(Flags& flags) {
  Flags own;
  report_->Declare(own);
  for (const Flags::Flag& flag : own.all()) {
    if (flag.url_only) continue;
    const auto keep = [this, flag](const std::string& text) {
      if (flag.many) {
        parameters_.Add(flag.parameter_name(), text);
      } else {
        parameters_.Set(flag.parameter_name(), flag.is_switch() ? "true" : text);
      }
      // As in a URL, an empty value is none, which suits a script's unset variable.
      return text.empty() && !flag.is_switch() ? Result<>() : flag.set(text);
    };
    Flags::Flag& added = flags.Add(flag.names, flag.placeholder, flag.help, keep);
    added.words = flag.words;
    added.many = flag.many;
  }
  DeclareClientFlags(flags);
}

void ReportCommand::DeclareJson(Flags& flags) {
  flags.AddSwitch("--json", "Print JSON, for scripts", json_);
}

Result<int> ReportCommand::Run() {
  RETURN_IF_ERROR(RunOn(source_));
  return Print();
}

Result<> ReportCommand::RunOn(const std::string& location) {
  parameters_.AddDefaults(report_->CommandDefaults(json_));
  RETURN_IF_ERROR(report_->Set(parameters_));
  ASSIGN_OR_RETURN(servers_json_, RunReport(*report_, parameters_, location));
  return {};
}

Result<int> ReportCommand::Print() {
  return Print([this](Terminal& terminal) { report_->Print(terminal, source_); });
}

Result<int> ReportCommand::Print(const std::function<void(Terminal&)>& print_text) {
  if (json_) {
    RETURN_IF_ERROR(PrintJson(servers_json_ ? *servers_json_ : ToJson(*report_)));
  } else {
    Terminal terminal(STDOUT_FILENO);
    print_text(terminal);
    RETURN_IF_ERROR(terminal.Flush());
  }
  for (const std::string& note : report_->notes()) LogInfo("note: {}", note);
  return kExitOk;
}

}  // namespace pilotlight
