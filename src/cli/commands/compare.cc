#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "analysis/diff/paired.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/capture.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/command_runner.h"
#include "cli/capturing/heap_preload.h"
#include "cli/capturing/target_run.h"
#include "cli/command.h"
#include "cli/reading/diff_output.h"
#include "profile/labels.h"
#include "profile/memory_store.h"
#include "reports/diff/report.h"
#include "reports/diff/turns.h"
#include "reports/json.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kShortestTurn = 100ms;
constexpr std::size_t kFewestToStopOn = 8;

// The result is looked at when so much of the time has passed. Each look gets its part of the 1% of
// false alarms, and the last one the other half.
struct Look {
  double time_share;
  double false_alarm_rate;
};
constexpr std::array kEarlyLooks{Look{0.125, 0.00125}, Look{0.25, 0.00125}, Look{0.5, 0.0025}};
constexpr double kLastLooksRate = 0.005;

// As high as leaves the command undisturbed, and the samples of a busy machine in memory.
int FrequencyFor(Duration length) {
  constexpr double kMostSamples = 4e6;
  const double fits = kMostSamples / (ToSeconds(length) * std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp(fits, 99.0, 1999.0));
}

class CompareCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "compare", "Run two commands in turns, and show what changed",
            "pilotlight compare './old/bench' './new/bench' --fail-above 1%"};
  }

  void Declare(Flags& flags) override {
    flags.Add("BASE", "", "A shell command, in quotes", commands_[0]).required = true;
    flags.Add("NEW", "", "The command to compare with it", commands_[1]).required = true;
    flags.Add("--max-time", "DURATION", "Stop after this long, or when sure (60s)", max_time_);
    Flags selecting;
    selection_.Declare(selecting);
    for (const Flags::Flag& flag : selecting.all()) {
      if (flag.long_name() == "from" || flag.long_name() == "to") continue;
      flags.Add(flag.names, flag.placeholder, flag.help, flag.set).words = flag.words;
    }
    flags
        .AddParsed("--by", "KEY", "caller (default), function, line, file, library or label:NAME",
                   options_.by, Grouping::Parse)
        .words = "caller function line file library";
    flags.AddParsed("--fail-above", "SHARE",
                    "Exit 3 if a row is 'more' by over this share of the base's total", fail_above_,
                    ParseShare);
    output_.Declare(flags);
    flags.AddSwitch("--json", "Print JSON, as `diff` does", json_);
  }

  Result<int> Run() override {
    if (output_.markdown && json_) return Fail(ErrorCode::kUsage, "choose --markdown or --json");
    if (selection_.type.empty()) selection_.type = "cpu";
    if (KnownType(selection_.type).value_or(ProfileType()).aggregation == Aggregation::kGauge) {
      return Fail(ErrorCode::kUsage, "{} does not add up over a run; compare -t alloc instead",
                  selection_.type);
    }
    RETURN_IF_ERROR(Measure());
    if (pairs_.size() < 2) {
      return stopped_ ? Fail("stopped before each command ran twice") : TooShort();
    }
    DiffReport report;
    ASSIGN_OR_RETURN(report.result(), Compare(pairs_));
    RETURN_IF_ERROR(Print(report));
    if (stopped_) return 128 + SIGINT;
    return output_.ApplyGates(report.result(), fail_above_);
  }

 private:
  std::unexpected<Error> TooShort() const {
    return Fail(
        "{} was too short to warm up and run each command twice; raise --max-time, or give "
        "commands that end sooner",
        FormatDuration(max_time_));
  }

  Result<> Measure() {
    ASSIGN_OR_RETURN(runner_, CommandRunner::Create(commands_));
    const std::vector<std::string> shell = runner_.ShellCommand();
    CaptureOptions options =
        CaptureFlags(CaptureFlags::Use::kOnce).Resolve({Target::Kind::kCommand});
    options.types = {selection_.type};
    options.frequency = FrequencyFor(max_time_);
    ASSIGN_OR_RETURN(const auto environment, HeapPreload().Environment(options, shell));
    ASSIGN_OR_RETURN(TargetRun run, TargetRun::Prepare(options.target, shell, environment));
    runner_.Started();
    shell_pid_ = options.target.pids.front();
    setpgid(shell_pid_, shell_pid_);  // So that all that a command has started can be ended.
    ASSIGN_OR_RETURN(capture_, Capture::Start(options, store_));
    RETURN_IF_ERROR(run.Release());

    end_ = Clock::now() + max_time_;
    const Result<> watched = run.Watch(
        [this](std::span<const int> stops, auto) -> Result<std::optional<int>> {
          stops_.assign(stops.begin(), stops.end());
          const Result<> taken = TakeTurns();
          if (!taken && !stopped_) return Fail(taken.error());
          return std::nullopt;
        },
        std::nullopt);
    if (stopped_ || !watched) kill(-shell_pid_, SIGTERM);
    runner_.Close();
    RETURN_IF_ERROR(watched);
    ShowProgress("naming functions");
    return capture_->Finish();
  }

  Result<> TakeTurns() {
    ShowProgress("warming up");
    ASSIGN_OR_RETURN(const TurnPair first, TakePair());
    const Duration longest = std::max(first[0].length(), first[1].length());
    repeats_ = static_cast<int>(1 + kShortestTurn / std::max<Duration>(longest, 1ms));
    ShowProgress("running both commands in turns; Ctrl-C stops", end_ - Clock::now());
    options_.false_alarm_rate = kLastLooksRate;
    for (std::size_t look = 0;;) {
      ASSIGN_OR_RETURN(const TurnPair pair, TakePair());
      pairs_.push_back(pair);
      const Duration left = end_ - Clock::now();
      if (left < pair[0].length() + pair[1].length()) return {};
      if (look == kEarlyLooks.size() || pairs_.size() < kFewestToStopOn ||
          left > (1 - kEarlyLooks.at(look).time_share) * max_time_) {
        continue;
      }
      if (Settles(kEarlyLooks.at(look++))) return {};
    }
  }

  // If so, the result is to be that of this look.
  bool Settles(const Look& look) {
    std::vector<TurnPair> stored = pairs_;
    const Time recent = Now() - 2 * CaptureOptions().batch_length;
    std::erase_if(stored, [&](const TurnPair& pair) { return pair[0].Hull(pair[1]).to > recent; });
    if (stored.size() < 2) return false;
    options_.false_alarm_rate = look.false_alarm_rate;
    const Result<Diff> diff = Compare(stored);
    if (diff && IsSettled(*diff, fail_above_.value_or(options_.wanted_share))) {
      pairs_ = std::move(stored);
      return true;
    }
    options_.false_alarm_rate = kLastLooksRate;
    return false;
  }

  Result<TurnPair> TakePair() {
    TurnPair pair;
    const std::size_t first = random_() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      RETURN_IF_ERROR(capture_->Run({}, 2ms));  // No millisecond is to have samples of both.
      pair.at(side).from = Now();
      for (int repeat = 0; repeat < repeats_; ++repeat) RETURN_IF_ERROR(RunOnce(side));
      pair.at(side).to = Now();
    }
    return pair;
  }

  Result<> RunOnce(std::size_t side) {
    RETURN_IF_ERROR(runner_.Begin(side));
    std::vector<int> awaited = stops_;
    awaited.push_back(runner_.ended());
    // A run that has begun may end late, but one that hangs must not go unnoticed.
    const Clock::time_point start = Clock::now();
    const Duration patience = pairs_.size() < 2 ? 0s : 5 * longest_run_ + 5s;
    ASSIGN_OR_RETURN(const auto ready,
                     capture_->Run(awaited, std::max<Duration>(end_ - start, patience)));
    if (!ready && pairs_.size() < 2) return TooShort();
    if (!ready) {
      return Fail("the {} command hung: it ran for {}, and no run before took over {}",
                  side == 0 ? "base" : "new", FormatDuration(Clock::now() - start),
                  FormatDuration(longest_run_));
    }
    longest_run_ = std::max<Duration>(longest_run_, Clock::now() - start);
    const Result<> ended =
        ready == runner_.ended() ? runner_.End(side) : Fail(ErrorCode::kCancelled, "stopped");
    stopped_ = !ended && ended.error().code == ErrorCode::kCancelled;
    return ended;
  }

  Result<Diff> Compare(std::span<const TurnPair> pairs) {
    ASSIGN_OR_RETURN(Querier querier, Querier::Open(store_));
    ASSIGN_OR_RETURN(const Selection selection, querier.Resolve(selection_));
    const auto shell = Matcher::NotEqual(std::string(labels::kPid), std::to_string(shell_pid_));
    return QueryPairedDiff(querier, selection.With(shell), pairs, repeats_, options_);
  }

  Result<> Print(DiffReport& report) const {
    Terminal terminal(STDOUT_FILENO);
    output_.Print(terminal, report.result());
    RETURN_IF_ERROR(json_ ? PrintJson(ToJson(report)) : terminal.Flush());
    for (const std::string& note : report.notes()) LogInfo("note: {}", note);
    return {};
  }

  std::array<std::string, 2> commands_;
  Duration max_time_ = 60s;
  SelectionOptions selection_;
  // An interpreted function's time is otherwise spread over its runtime's.
  DiffOptions options_{.by = {Grouping::Kind::kCaller}};
  std::optional<double> fail_above_;
  DiffOutput output_;
  bool json_ = false;

  CommandRunner runner_;
  int shell_pid_ = 0;
  MemoryStore store_;
  std::unique_ptr<Capture> capture_;
  std::vector<int> stops_;  // Readable at a signal, or when the shell has gone.
  Clock::time_point end_;
  bool stopped_ = false;  // By one of those.
  Duration longest_run_{};
  std::minstd_rand random_{static_cast<std::uint32_t>(ToNanos(Now()))};
  int repeats_ = 1;
  std::vector<TurnPair> pairs_;
};

const Registration<CompareCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
