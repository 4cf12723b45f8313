#include "base/log.h"
#include "capture/capture.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/sending.h"
#include "cli/capturing/sink_process.h"
#include "cli/capturing/target_run.h"
#include "cli/command.h"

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
    sending_.Declare(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(Target target, target_.Resolve());
    CaptureOptions options = capture_.Resolve(target);
    const Result<> permitted = Capture::Check(options);
    if (!permitted) {
      // Scraping needs no rights.
      if (!sending_.scrapes() || permitted.error().code != ErrorCode::kDenied) {
        return Fail(permitted.error());
      }
      LogWarning("only scraping: {}", permitted.error().message);
    }

    Target unwatched;
    ASSIGN_OR_RETURN(TargetRun run, TargetRun::Prepare(unwatched));
    ASSIGN_OR_RETURN(const auto sender, SinkProcess::Fork({
                                            .prepare = [this] { return sending_.Prepare(); },
                                            .open = [&]() -> Result<Sink*> {
                                              RETURN_IF_ERROR(sending_.Start(
                                                  {options.labels.begin(), options.labels.end()}));
                                              return &sending_.sink();
                                            },
                                            .stop = [this] { sending_.Stop(); },
                                        }));
    options.companion_pids = {sender->pid()};
    std::unique_ptr<Capture> capture;
    if (permitted) {
      ASSIGN_OR_RETURN(capture, Capture::Start(options, *sender));
    }
    RETURN_IF_ERROR(sender->RunToEnd(run, capture.get()));
    return kExitOk;
  }

 private:
  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kAlwaysOn};
  Sending sending_;
};

const Registration<AgentCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
