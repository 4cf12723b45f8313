#include <unistd.h>

#include <iostream>

#include "base/file.h"
#include "cli/command.h"
#include "cli/credentials.h"
#include "cli/reading/run_report.h"
#include "reports/annotate/report.h"
#include "reports/annotate/source_text.h"
#include "server/mcp/protocol.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

class McpCommand final : public Command {
 public:
  About about() const override {
    return {Group::kServe, "mcp", "Give an assistant the reports as tools, over standard input",
            "pilotlight mcp http://localhost:4040 --source-root ~/src/shop"};
  }

  void Declare(Flags& flags) override {
    flags.Add("SOURCE", "", "A recording, store, URL or profile (default: profile.pilot)", source_);
    flags.Add("--source-root", "DIR", "Where the source is; by default the current folder",
              source_root_);
    DeclareClientFlags(flags);
  }

  Result<int> Run() override {
    if (source_ == "-") return Fail(ErrorCode::kUsage, "standard input is taken; name a file");
    const mcp::ReportRunner run = std::bind_front(&McpCommand::RunOne, this);
    for (std::string line; std::getline(std::cin, line);) {
      const auto reply = line.empty() ? std::nullopt : mcp::Reply(line, run);
      EndProgress();
      if (reply) RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, *reply + "\n"));
    }
    return kExitOk;
  }

 private:
  // Source code is read on this machine, wherever the samples are.
  Result<> RunOne(Report& report, Parameters parameters) const {
    auto* annotate = dynamic_cast<AnnotateReport*>(&report);
    const bool wants_text = annotate != nullptr && parameters.Get("omit_text") != "true";
    parameters.Set("omit_text", "true");
    if (wants_text) RETURN_IF_ERROR(report.Set(parameters));
    RETURN_IF_ERROR(RunReport(report, parameters, source_));
    return wants_text ? AddSourceText(annotate->result(), source_root_) : Result<>();
  }

  std::string source_ = "profile.pilot";
  std::string source_root_ = ".";
};

const Registration<McpCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
