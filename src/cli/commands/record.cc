#include <csignal>

#include "base/log.h"
#include "capture/capture.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/heap_preload.h"
#include "cli/capturing/summary.h"
#include "cli/capturing/target_run.h"
#include "cli/command.h"
#include "daemon/process.h"
#include "store/sqlite/recording.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

// Unless -d says otherwise, since probes on an allocator slow its program.
constexpr Duration kProbedDuration = 30s;

class RecordCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "record", "Make one recording of a command or of running processes",
            "sudo pilotlight record -p 1234 -d 30s -o api.pilot"};
  }

  void Declare(Flags& flags) override {
    target_.Declare(flags);
    target_.DeclareCommand(flags);
    flags.AddParsed("-d,--duration", "DURATION", "Stop after this long, and end the command if any",
                    duration_, ParseDuration);
    flags.Add("-o,--output", "FILE", "The recording; by default profile.pilot", output_);
    capture_.Declare(flags);
    preload_.Declare(flags);
  }

  Result<int> Run() override {
    if (!target_.given()) {
      return Fail(ErrorCode::kUsage,
                  "nothing to record; give a command after --, or -p PID, --cgroup PATH or -a");
    }
    ASSIGN_OR_RETURN(Target target, target_.Resolve());
    ASSIGN_OR_RETURN(const auto environment,
                     preload_.Environment(capture_.Resolve(target), target_.command()));
    ASSIGN_OR_RETURN(TargetRun run, TargetRun::Prepare(target, target_.command(), environment));
    VolunteerForOomKill();  // Only now, so that the command does not inherit it.
    CaptureOptions options = capture_.Resolve(target);
    options.count_events = target.kind != Target::Kind::kAll;
    if (NeedsAllocatorProbes(options)) {
      if (!duration_)
        LogInfo("recording for {}; -d sets another time", FormatDuration(kProbedDuration));
      duration_ = duration_.value_or(kProbedDuration);
      signal(SIGTSTP, SIG_IGN);  // While we are stopped, the probes cannot back off.
    }
    RETURN_IF_ERROR(Record(options, run));
    const int status = run.Conclude();
    if (const auto shown = Summarise(); !shown) LogWarning("{}", shown.error().message);
    return status;
  }

 private:
  Result<> Record(const CaptureOptions& options, TargetRun& run) const {
    ASSIGN_OR_RETURN(const auto recording, CreateRecording(output_));
    ASSIGN_OR_RETURN(const auto capture, Capture::Start(options, *recording));
    RETURN_IF_ERROR(run.Release());
    // A command has the terminal to itself.
    if (target_.command().empty()) ShowProgress("recording; Ctrl-C stops", duration_);
    RETURN_IF_ERROR(run.Watch(std::bind_front(&Capture::Run, capture.get()), duration_));
    ShowProgress("naming functions");
    RETURN_IF_ERROR(capture->Finish());
    ShowProgress("packing the recording");
    if (const auto packed = recording->Finish(); !packed) LogWarning("{}", packed.error().message);
    EndProgress();
    return {};
  }

  Result<> Summarise() const {
    ASSIGN_OR_RETURN(auto recording, OpenRecording(output_));
    return PrintSummary(*recording, output_);
  }

  TargetFlags target_;
  CaptureFlags capture_{CaptureFlags::Use::kOnce};
  HeapPreload preload_;
  std::optional<Duration> duration_;
  std::string output_ = "profile.pilot";
};

const Registration<RecordCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
