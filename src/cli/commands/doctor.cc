#include "base/json_writer.h"
#include "capture/diagnosis.h"
#include "cli/command.h"
#include "cli/terminal/terminal.h"

namespace pilotlight {
namespace {

std::string ToJson(const std::vector<Capability>& capabilities) {
  JsonWriter json;
  json.BeginObject().Key("checks").BeginArray();
  for (const Capability& each : capabilities) {
    json.BeginObject().Field("name", each.name).Field("ok", each.ok).Field("gives", each.gives);
    if (!each.ok) json.Field("cost", each.cost).Field("remedy", each.remedy);
    json.EndObject();
  }
  return json.EndArray().EndObject().Take();
}

Result<> Print(const std::vector<Capability>& capabilities) {
  constexpr std::size_t kIndent = 16;
  Terminal out(STDOUT_FILENO);
  for (const Capability& each : capabilities) {
    out.Write(each.ok ? "yes  " : "no   ", each.ok ? Tone::kGood : Tone::kBad);
    out.Write(fmt::format("{:<19}", each.name), Tone::kStrong).Write(each.gives).EndLine();
    if (each.ok) continue;
    out.Line(fmt::format("     without it {}", each.cost), Tone::kFaint, kIndent);
    out.Line(fmt::format("     remedy:    {}", each.remedy), Tone::kCaution, kIndent);
  }
  return out.Flush();
}

class DoctorCommand final : public Command {
 public:
  About about() const override {
    return {Group::kManage, "doctor", "Show what this machine permits, and how to get the rest",
            "sudo pilotlight doctor"};
  }

  void Declare(Flags& flags) override { flags.AddSwitch("--json", "Print JSON", json_); }

  Result<int> Run() override {
    const std::vector<Capability> capabilities = Diagnose();
    RETURN_IF_ERROR(json_ ? PrintJson(ToJson(capabilities)) : Print(capabilities));
    return capabilities.front().ok ? kExitOk : kExitFailure;
  }

 private:
  bool json_ = false;
};

const Registration<DoctorCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
