#include "daemon/agent.h"

#include "base/text.h"
#include "cli/capturing/capture_flags.h"
#include "cli/command.h"
#include "cli/credentials.h"

namespace pilotlight {
namespace {

Result<std::chrono::seconds> ParseInterval(const std::string& text) {
  ASSIGN_OR_RETURN(const Duration interval, ParseDuration(text));
  if (interval >= 1s && interval <= 1h && interval % 1s == 0s) {
    return std::chrono::duration_cast<std::chrono::seconds>(interval);
  }
  return Fail(ErrorCode::kUsage, "'{}' is not a whole number of seconds from 1s to 1h", text);
}

class AgentCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "agent", "Profile, and send to a server",
            "sudo pilotlight agent --server https://profiles.example.com --token-file token",
            /*is_service=*/true};
  }

  void Declare(Flags& flags) override {
    target_.Declare(flags);
    capture_.Declare(flags);
    flags.Add("--server", "URL", "The server to send to", options_.server_url).required = true;
    DeclareClientFlags(flags);
    flags.Add("--spool", "DIR",
              "Where samples wait for the server (default: below /var/spool/pilotlight for root, "
              "else ~/.local/state/pilotlight)",
              options_.spool.directory);
    flags.AddParsed("--spool-size", "SIZE",
                    "Drop the oldest waiting samples past this (default: 256M)",
                    options_.spool.max_bytes, ParseBytes);
    const auto add_target = [this](const std::string& text) -> Result<> {
      ASSIGN_OR_RETURN(ScrapeTarget target, ScrapeTarget::Parse(text));
      options_.scrape_targets.push_back(std::move(target));
      return {};
    };
    flags.Add("--scrape", "[SERVICE=]URL", "Also pull a Go program's /debug/pprof", add_target)
        .many = true;
    flags.AddParsed("--scrape-interval", "DURATION", "Time between scrapes (default: 10s)",
                    options_.scrape_interval, ParseInterval);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const Target target, target_.Resolve());
    options_.capture = capture_.Resolve(target);
    ASSIGN_OR_RETURN(options_.client, FindClientOptions());
    RETURN_IF_ERROR(RunAgent(options_));
    return kExitOk;
  }

 private:
  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kAlwaysOn};
  AgentOptions options_;
};

const Registration<AgentCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
