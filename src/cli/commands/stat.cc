#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "capture/sampling/perf/event_counters.h"
#include "capture/sampling/target.h"
#include "cli/capturing/capture_flags.h"
#include "cli/capturing/target_run.h"
#include "cli/command.h"
#include "terminal/progress.h"

namespace pilotlight {
namespace {

struct Totals {
  std::vector<Count> counts;
  Duration elapsed;

  std::optional<double> Of(std::string_view event) const {
    return std::ranges::find(counts, event, &Count::event)->value;
  }
  std::optional<double> Ratio(std::string_view event, std::string_view per) const {
    if (!Of(event) || Of(per).value_or(0) == 0) return std::nullopt;
    return *Of(event) / *Of(per);
  }
};

std::string Remark(const Totals& totals, const Count& count) {
  const auto say = [](std::optional<double> figure, double factor, std::string_view what) {
    return figure ? fmt::format("{:.2f}{}", *figure * factor, what) : std::string();
  };
  const std::string_view event = count.event;
  if (event == "task-clock") return say(count.value, 1.0 / totals.elapsed.count(), " CPUs busy");
  if (event == "cycles") return say(totals.Ratio(event, "task-clock"), 1, " GHz");
  if (event == "instructions") return say(totals.Ratio(event, "cycles"), 1, " per cycle (IPC)");
  if (event == "cache-misses") {
    return say(totals.Ratio(event, "cache-references"), 100, "% of references");
  }
  if (event == "branch-misses") return say(totals.Ratio(event, "branches"), 100, "% of branches");
  return FormatCount(*count.value / ToSeconds(totals.elapsed)) + " a second";
}

void PrintTable(const Totals& totals) {
  fmt::print("{:<18}{:>16}\n", "elapsed", FormatDuration(totals.elapsed));
  for (const Count& count : totals.counts) {
    if (!count.value) {
      fmt::print("{:<18}{:>16}   {}\n", count.event, "not counted", count.absence);
      continue;
    }
    const std::string amount = count.event == "task-clock" ? FormatDuration(Duration(*count.value))
                                                           : FormatCount(*count.value);
    fmt::print("{:<18}{:>16}   {}", count.event, amount, Remark(totals, count));
    if (count.counted_share < 0.995) {
      fmt::print(" (scaled from {:.0f}% of the time)", count.counted_share * 100);
    }
    fmt::print("\n");
  }
}

void PrintJson(const Totals& totals) {
  JsonWriter json;
  json.BeginObject().Field("elapsed_seconds", ToSeconds(totals.elapsed));
  json.Field("ipc", totals.Ratio("instructions", "cycles")).Key("counters").BeginArray();
  for (const Count& count : totals.counts) {
    json.BeginObject().Field("name", count.event).Field("value", count.value);
    json.Field("unit", count.event == "task-clock" ? "nanoseconds" : "count");
    if (count.value) json.Field("counted_share", count.counted_share);
    if (!count.value) json.Field("reason", count.absence);
    json.EndObject();
  }
  fmt::print("{}\n", json.EndArray().EndObject().Take());
}

class StatCommand final : public Command {
 public:
  About about() const override {
    return {Group::kCapture, "stat", "Count time, switches, faults and cycles, without sampling",
            "pilotlight stat -- make -j8"};
  }

  void Declare(Flags& flags) override {
    target_.Declare(flags);
    target_.DeclareCommand(flags);
    flags.AddParsed("-d,--duration", "DURATION", "Stop after this long, and end the command if any",
                    duration_, ParseDuration);
    flags.AddSwitch("--json", "Print JSON", json_);
  }

  Result<int> Run() override {
    if (!target_.given()) {
      return Fail(ErrorCode::kUsage,
                  "nothing to count; give a command after --, or -p PID, --cgroup PATH or -a");
    }
    ASSIGN_OR_RETURN(Target target, target_.Resolve());
    ASSIGN_OR_RETURN(TargetRun run, TargetRun::Prepare(target, target_.command()));
    RETURN_IF_ERROR(CheckTarget(target));
    ASSIGN_OR_RETURN(const auto counters, EventCounters::Open(target));
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(run.Release());
    if (target_.command().empty()) ShowProgress("counting; Ctrl-C stops", duration_);
    RETURN_IF_ERROR(run.Watch(TargetRun::JustWait, duration_));
    const Totals totals{counters.Read(), std::chrono::steady_clock::now() - start};
    EndProgress();
    const int status = run.Conclude();
    (json_ ? PrintJson : PrintTable)(totals);
    return status;
  }

 private:
  TargetFlags target_;
  std::optional<Duration> duration_;
  bool json_ = false;
};

const Registration<StatCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
