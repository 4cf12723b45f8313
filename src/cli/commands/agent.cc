#include "daemon/agent.h"

#include "base/text.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/cluster_flags.h"
#include "cli/capturing/scrape_flags.h"
#include "cli/command.h"
#include "cli/credentials.h"

namespace pilotlight {
namespace {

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
    cluster_.Declare(flags);
    flags.Add("--server", "URL", "The server to send to", options_.server_url).required = true;
    DeclareClientFlags(flags);
    flags.Add("--spool", "DIR",
              "Where samples wait for the server (default: below /var/spool/pilotlight for root, "
              "else ~/.local/state/pilotlight)",
              options_.spool.directory);
    flags.AddParsed("--spool-size", "SIZE",
                    "Drop the oldest waiting samples past this (default: 256M)",
                    options_.spool.max_bytes, ParseBytes);
    DeclareScrapeFlags(flags, options_.scraping);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const Target target, target_.Resolve());
    options_.capture = capture_.Resolve(target);
    ASSIGN_OR_RETURN(options_.client, FindClientOptions());
    ASSIGN_OR_RETURN(options_.cluster, cluster_.Resolve());
    RETURN_IF_ERROR(RunAgent(options_));
    return kExitOk;
  }

 private:
  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kAlwaysOn};
  ClusterFlags cluster_;
  AgentOptions options_;
};

const Registration<AgentCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
