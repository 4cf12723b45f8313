#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "capture/batch/batch_builder.h"
#include "capture/model/thread_cpu_time.h"
#include "capture/polling/sample_merger.h"
#include "capture/sampling/bpf/waits/socket_reader.h"
#include "capture/unwinding/unwinder.h"
#include "runtimes/poll.h"

namespace pilotlight {

class TlabSource;

// Where the samples of polls go.
struct PollOutput {
  Unwinder& unwinder;  // Holds a sample back while the binaries of its frames are being read.
  BatchBuilder& batch;
  SocketReader& sockets;
  TlabSource* tlabs = nullptr;  // Null without BPF or uprobes.
};

// One poll of one process, as capture gives it to each of that process's runtimes.
class ProcessPoll final : public Poll {
 public:
  // With a `merger`, the samples that it takes go there.
  ProcessPoll(const PollOutput& output, std::shared_ptr<Process> process, bool saw_start,
              Instant since, Instant now, SampleMerger* merger = nullptr);

  void BeginRuntime(std::string_view name) { runtime_ = name; }

  Duration elapsed() const override { return now_ - since_; }
  bool saw_start() const override { return saw_start_; }
  const Space& space() const override { return *process_->space; }
  bool Wants(std::string_view type) const override { return output_.batch.Collects(type); }
  bool IsOverdue() const override;
  std::string PeerOf(int fd) override { return output_.sockets.PeerOf(process_->pid, fd); }
  void Add(PolledSample sample) override;
  void CountFailure(std::string_view type, std::string_view reason) override;
  void WatchTlabs(const std::shared_ptr<const TlabHooks>& hooks) override;

 private:
  const PollOutput& output_;
  std::shared_ptr<Process> process_;
  bool saw_start_;
  Instant since_;
  Instant now_;
  SampleMerger* merger_;
  Duration cpu_time_at_start_;
  mutable Instant next_clock_check_;
  std::string_view runtime_;
  std::unordered_map<std::shared_ptr<const PolledStack>, std::shared_ptr<RawStack>> stacks_;
};

}  // namespace pilotlight
