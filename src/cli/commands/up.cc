#include "capture/capture.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/sink_process.h"
#include "cli/capturing/target_run.h"
#include "cli/command.h"
#include "cli/serving/serving.h"

namespace pilotlight {
namespace {

class UpCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "up", "Profile, store and serve, in one command",
            "sudo pilotlight up --retention 30d", /*is_service=*/true};
  }

  void Declare(Flags& flags) override {
    target_.Declare(flags);
    capture_.Declare(flags);
    serving_.DeclareStoreFlags(flags);
    serving_.DeclareServerFlags(flags);
  }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(Target target, target_.Resolve());
    CaptureOptions options = capture_.Resolve(target);
    options.added_dirs.push_back(serving_.DataDirectoryAfterSudo() + "/symbols");
    RETURN_IF_ERROR(Capture::Check(options));
    Target unwatched;
    ASSIGN_OR_RETURN(TargetRun run, TargetRun::Prepare(unwatched));
    ASSIGN_OR_RETURN(const auto store, SinkProcess::Fork({
                                           .prepare = [this] { return serving_.Bind(); },
                                           .open = [this]() -> Result<Sink*> {
                                             RETURN_IF_ERROR(serving_.OpenStore());
                                             return &serving_.sink();
                                           },
                                           .begin = [this] { serving_.Start(); },
                                           .stop = [this] { serving_.Stop(); },
                                       }));
    options.companion_pids = {store->pid()};
    ASSIGN_OR_RETURN(const auto capture, Capture::Start(options, *store));
    RETURN_IF_ERROR(store->RunToEnd(run, capture.get()));
    return kExitOk;
  }

 private:
  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kAlwaysOn};
  Serving serving_;
};

const Registration<UpCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
