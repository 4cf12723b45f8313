#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "capture/model/events.h"
#include "capture/process/code_files.h"
#include "capture/process/identity.h"

namespace pilotlight {

class ProcessRuntimes;

// One program that a process runs, from fork or exec to the next exec or its exit.
struct Process {
  int pid = 0;
  std::array<int, 3> ancestors{};  // Nearest first; zero where unknown.
  // Samples that are waiting keep the space they were taken in, so it is copied before a change.
  std::shared_ptr<Space> space = std::make_shared<Space>();
  std::uint64_t space_version = 0;  // Unique among all processes.
  std::uint64_t process_key = 0;    // The BPF programs' name for it, once they have sampled it.
  std::optional<Space::Mapping> exe;
  std::optional<Space::Mapping> covered;  // The last file whose code anonymous memory replaced.
  ThreadName name;
  std::optional<Launch> launch;      // As early as it could be read.
  std::optional<Identity> identity;  // Once it has been sampled.
  int role_reads_left = 0;           // While it may yet set a title that says its role.
  Instant next_role_read;
  std::unordered_map<int, ThreadName> thread_names;
  std::shared_ptr<ProcessRuntimes> runtimes;  // Once it has been sampled.
  bool is_kernel_thread = false;
  bool needs_scan = false;
  Instant last_scan;
  std::optional<Instant> exited;  // When its first thread did; others may live on.
  bool ended = false;             // Replaced by exec, or gone.

  // Whose entries in /proc may tell of this process, the likeliest first.
  std::array<int, 5> Tasks(int tid) const {
    return {tid, pid, ancestors[0], ancestors[1], ancestors[2]};
  }
};

// Follows the kernel's records in time order, since a process may be gone when its sample is read.
class ProcessTable {
 public:
  // Told when what was known of a process's mappings no longer holds.
  using Invalidate = std::function<void(const Process&)>;

  ProcessTable(CodeFiles& files, Invalidate invalidate);

  // Starts to follow a process that is running. False if it was known already.
  bool Add(int pid);

  // Events of processes that are not followed are ignored.
  void Apply(const ProcessEvent& event);

  // The process that a sample is of, with its identity read. An unknown one is added.
  const std::shared_ptr<Process>& Sampled(int pid, int tid);

  // Reads the mappings again, unless that was done a moment ago.
  void Rescan(Process& process, int tid, Instant now);

  ThreadName NameOfThread(Process& process, int tid);

  // Forgets the processes that have ended.
  void Sweep(Instant now);

  const std::unordered_map<int, std::shared_ptr<Process>>& all() const { return processes_; }

 private:
  void End(Process& process);
  void Remove(int pid);
  Process& Replace(int pid);
  void Fork(const Process& parent, const ProcessEvent& event);
  void Exec(const Process& before, const ProcessEvent& event);
  void Map(Process& process, const CodeMapping& mapping, int tid, Instant time, bool is_news);
  void Scan(Process& process, int tid);
  void ReadIdentity(Process& process, int tid);

  CodeFiles& files_;
  Invalidate invalidate_;
  std::unordered_map<int, std::shared_ptr<Process>> processes_;
  std::uint64_t last_space_version_ = 0;
  Instant next_full_sweep_;
};

}  // namespace pilotlight
