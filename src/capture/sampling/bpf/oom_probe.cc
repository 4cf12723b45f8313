// The processes that the kernel killed for want of memory.

#include "capture/sampling/bpf/memory_probes.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "capture/sampling/bpf/programs/oom_record.h"
#include "profile/memory_types.h"

namespace pilotlight {
namespace {

using memory_types::kOomKills;
using memory_types::kOomPeak;

constexpr const char* kProgram = "note_oom_victim";

class OomProbe final : public Probe {
 public:
  OomProbe() : Probe({*KnownType(kOomKills), *KnownType(kOomPeak)}, {}) {}

  Result<> Prepare(BpfObject& object) override {
    object.Enable(kProgram);
    return {};
  }

  Result<> Attach(BpfObject& object) override {
    victims_ = object.MapFd("oom_victims");
    ASSIGN_OR_RETURN(link_, object.Attach(kProgram));
    return {};
  }

  void Accept(const SampleRecord&, RawSample, std::vector<RawSample>&) override {}

  void Flush(Instant, std::vector<RawSample>& samples) override { TakeVictims(samples); }
  void Stop(std::vector<RawSample>& samples) override { TakeVictims(samples); }

 private:
  void TakeVictims(std::vector<RawSample>& samples) const {
    std::uint32_t pid = 0;
    OomRecord record{};
    while (bpf_map_get_next_key(victims_, nullptr, &pid) == 0 &&
           bpf_map_lookup_elem(victims_, &pid, &record) == 0 &&
           bpf_map_delete_elem(victims_, &pid) == 0) {
      const auto add = [&](std::string_view type, std::uint64_t amount) {
        samples.push_back({.time = InstantFromNanos(record.time),
                           .type = type,
                           .value = Value::Exact(amount),
                           .pid = static_cast<int>(pid),
                           .stack = std::make_shared<RawStack>()});
      };
      add(kOomKills, 1);
      add(kOomPeak, record.peak_pages * getpagesize());
    }
  }

  int victims_ = -1;
  BpfLink link_;
};

}  // namespace

std::unique_ptr<Probe> MakeOomProbe(const CaptureOptions&, const TypePlan&) {
  return std::make_unique<OomProbe>();
}

}  // namespace pilotlight
