#include <map>

#include "base/json_writer.h"
#include "capture/diagnosis.h"
#include "capture/runtime_inspection.h"
#include "cli/capturing/capture_flags.h"
#include "cli/command.h"
#include "terminal/terminal.h"

namespace pilotlight {
namespace {

constexpr std::size_t kIndent = 16;

std::string ToJson(const std::vector<Capability>& capabilities,
                   const std::vector<FoundRuntime>& runtimes) {
  JsonWriter json;
  json.BeginObject().Key("checks").BeginArray();
  for (const Capability& each : capabilities) {
    json.BeginObject().Field("name", each.name).Field("ok", each.ok).Field("gives", each.gives);
    if (!each.ok) json.Field("cost", each.cost).Field("remedy", each.remedy);
    json.EndObject();
  }
  json.EndArray().Key("runtimes").BeginArray();
  for (const auto& [pid, name, refusal] : runtimes) {
    json.BeginObject().Field("pid", pid).Field("name", name).Field("ok", refusal.empty());
    if (!refusal.empty()) json.Field("reason", refusal);
    json.EndObject();
  }
  return json.EndArray().EndObject().Take();
}

void PrintRuntimes(const std::vector<FoundRuntime>& runtimes, Terminal& out) {
  std::map<std::pair<std::string, std::string>, std::vector<int>> alike;
  for (const auto& [pid, name, refusal] : runtimes) alike[{name, refusal}].push_back(pid);
  for (const auto& [runtime, pids] : alike) {
    const auto& [name, refusal] = runtime;
    out.Write(refusal.empty() ? "yes  " : "no   ", refusal.empty() ? Tone::kGood : Tone::kBad);
    out.Write(fmt::format("{:<19}", name), Tone::kStrong);
    out.Write(fmt::format("its own frames, in process {}", pids.front()));
    if (pids.size() > 1) out.Write(fmt::format(" and {} more", pids.size() - 1));
    out.EndLine();
    if (!refusal.empty())
      out.Line(fmt::format("     cause:     {}", refusal), Tone::kCaution, kIndent);
  }
}

Result<> Print(const std::vector<Capability>& capabilities,
               const std::vector<FoundRuntime>& runtimes) {
  Terminal out(STDOUT_FILENO);
  for (const Capability& each : capabilities) {
    out.Write(each.ok ? "yes  " : "no   ", each.ok ? Tone::kGood : Tone::kBad);
    out.Write(fmt::format("{:<19}", each.name), Tone::kStrong).Write(each.gives).EndLine();
    if (each.ok) continue;
    out.Line(fmt::format("     without it {}", each.cost), Tone::kFaint, kIndent);
    out.Line(fmt::format("     remedy:    {}", each.remedy), Tone::kCaution, kIndent);
  }
  PrintRuntimes(runtimes, out);
  return out.Flush();
}

class DoctorCommand final : public Command {
 public:
  About about() const override {
    return {Group::kManage, "doctor", "Show what this machine permits, and how to get the rest",
            "sudo pilotlight doctor"};
  }

  void Declare(Flags& flags) override {
    DeclarePids(flags, "Look for Python, Java and Node in these processes only", pids_);
    flags.AddSwitch("--json", "Print JSON", json_);
  }

  Result<int> Run() override {
    const std::vector<Capability> capabilities = Diagnose();
    ASSIGN_OR_RETURN(const std::vector<FoundRuntime> runtimes, InspectRuntimes(pids_));
    RETURN_IF_ERROR(json_ ? PrintJson(ToJson(capabilities, runtimes))
                          : Print(capabilities, runtimes));
    return capabilities.front().ok ? kExitOk : kExitFailure;
  }

 private:
  std::vector<int> pids_;
  bool json_ = false;
};

const Registration<DoctorCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
