// Runs a command while each CPU's clock event calls a BPF program that does nothing. The pause that
// this causes is the floor under every sampler.
//
// usage: empty_sampler_bench HZ CMD...

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>

#include "base/log.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/sampling/perf_event.h"

namespace pilotlight {
namespace {

Result<> Run(int frequency, char** command) {
  const std::array<bpf_insn, 2> return_zero{
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  const UniqueFd program(bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "Dual MIT/GPL",
                                       return_zero.data(), return_zero.size(), nullptr));
  if (!program) return FailErrno(errno, "cannot load a BPF program");
  perf_event_attr attributes = kCpuClock.Attributes();
  attributes.sample_period = 1'000'000'000 / frequency;
  for (const int cpu : OnlineCpus()) {
    ASSIGN_OR_RETURN(UniqueFd event, OpenPerfEvent(attributes, kAnyTask, cpu));
    if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program.get()) != 0) {
      return FailErrno(errno, "cannot attach a BPF program");
    }
    fcntl(event.Release(), F_SETFD, 0);  // It lives as long as the command.
  }
  execvp(command[0], command);
  return FailErrno(errno, "cannot run {}", command[0]);
}

}  // namespace
}  // namespace pilotlight

int main(int argc, char** argv) {
  const int frequency = argc > 2 ? pilotlight::ParseNumber<int>(argv[1]).value_or(0) : 0;
  pilotlight::LogError("{}", frequency > 0 ? pilotlight::Run(frequency, argv + 2).error().message
                                           : "usage: empty_sampler_bench HZ CMD...");
  return 1;
}
