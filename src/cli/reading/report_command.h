#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/command.h"
#include "reports/report.h"

namespace pilotlight {

// The command of a report: SOURCE, the report's own flags, and --json.
class ReportCommand : public Command {
 public:
  static constexpr std::string_view kDefaultSource = "profile.pilot";

  ReportCommand(std::unique_ptr<Report> report, std::string_view example)
      : report_(std::move(report)), example_(example) {}

  About about() const final;
  void Declare(Flags& flags) override;
  Result<int> Run() override;

 protected:
  // The parts of Declare and Run, for a command that does more.
  void DeclareSource(Flags& flags);
  void DeclareOptions(Flags& flags);
  void DeclareJson(Flags& flags);
  Result<> RunOn(const std::string& location);
  // Results go to standard output, and notes about them to standard error.
  Result<int> Print();
  Result<int> Print(const std::function<void(Terminal&)>& print_text);

  std::unique_ptr<Report> report_;
  std::string source_{kDefaultSource};
  Parameters parameters_;
  bool json_ = false;
  std::optional<std::string> servers_json_;

 private:
  std::string_view example_;
};

// For a command that needs its report's own type.
template <class Kind>
class CommandOf : public ReportCommand {
 public:
  explicit CommandOf(std::string_view example) : ReportCommand(std::make_unique<Kind>(), example) {}

 protected:
  Kind& report() { return static_cast<Kind&>(*report_); }
};

}  // namespace pilotlight
