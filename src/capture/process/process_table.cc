#include "capture/process/process_table.h"

#include <sys/stat.h>

#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/process/moved_code.h"

namespace pilotlight {
namespace {

// A process is still sampled after its exit record, while the kernel tears it down.
constexpr Duration kKeepAfterExit = 2s;
constexpr Duration kRescanInterval = 1s;
constexpr Duration kFullSweepInterval = 60s;
constexpr Duration kRoleReadInterval = 20ms;
constexpr int kMaxRoleReads = 50;

bool IsKernelThread(int pid) {
  constexpr std::size_t kFlags = 9;
  constexpr std::uint64_t kKernelThreadFlag = 0x200000;
  return (ReadStatField(pid, kFlags).value_or(0) & kKernelThreadFlag) != 0;
}

// An exited thread shows no mappings or environment, though the rest of its process may run on.
int LiveThread(int pid, int preferred) {
  if (!ReadProcLink(preferred, "exe").empty()) return preferred;
  const std::vector<int> threads = ListThreads(pid);
  return threads.empty() ? preferred : threads.back();
}

// One program can have several names: Debian's redis-server is a link to redis-check-rdb. The name
// that it was started by is used if that is a link beside the file, and no mere short form.
std::string ExecutableName(const Process& process, int task) {
  const CodeFile& exe = *process.exe->file;
  const std::string_view real = BaseName(exe.path);
  const std::string_view called = process.name.text();
  if (real.contains(called) || called.contains('/')) return std::string(real);
  const std::string_view folder =
      std::string_view(exe.path).substr(0, exe.path.size() - real.size());
  struct stat status{};
  const bool linked =
      stat(fmt::format("/proc/{}/root{}{}", task, folder, called).c_str(), &status) == 0 &&
      status.st_ino == exe.inode.number;
  return std::string(linked ? called : real);
}

// A program that moves its code maps over it, and may fill that in before or after.
CodeMapping OriginOf(Process& process, const ProcessEvent& event) {
  const CodeMapping& added = event.mapping;
  if (!MayBeMovedCode(added)) return added;
  if (const Space::Mapping* old = process.space->Find(added.start); old != nullptr && old->file) {
    process.covered = *old;
  }
  const std::optional<Space::Mapping>& old = process.covered;
  if (!old || added.start < old->start || added.start >= old->end) return added;
  const CodeMapping origin{added.start, std::min(added.end, old->end),
                           old->ToFileOffset(added.start), old->file->inode, old->file->path};
  return HoldsCopyOf(origin, process.Tasks(event.tid)) ? origin : added;
}

void ReadRole(Process& process) {
  const Instant now = Monotonic::now();
  if (now < process.next_role_read) return;
  process.next_role_read = now + kRoleReadInterval;
  const std::string parents = ReadProcFile(ParentWithSameExecutable(process.pid), "cmdline");
  Role& role = process.identity->role;
  role = RoleOf(BaseName(process.exe->file->path), ReadProcFile(process.pid, "cmdline"), parents);
  process.role_reads_left = role.name.empty() ? process.role_reads_left - 1 : 0;
}

}  // namespace

ProcessTable::ProcessTable(CodeFiles& files, Invalidate invalidate)
    : files_(files), invalidate_(std::move(invalidate)) {}

bool ProcessTable::Add(int pid) {
  if (processes_.contains(pid)) return false;
  Scan(Replace(pid), pid);
  return true;
}

// Every process leaves the table through here, or its entries would stay in the BPF maps.
void ProcessTable::End(Process& process) {
  process.ended = true;
  invalidate_(process);
}

void ProcessTable::Remove(int pid) {
  if (const auto removed = processes_.extract(pid)) End(*removed.mapped());
}

Process& ProcessTable::Replace(int pid) {
  Remove(pid);
  std::shared_ptr<Process>& process = processes_[pid];
  process = std::make_shared<Process>(pid);
  process->space_version = ++last_space_version_;
  return *process;
}

void ProcessTable::Apply(const ProcessEvent& event) {
  using Kind = ProcessEvent::Kind;
  if (event.kind == Kind::kRecordsLost) {
    for (const auto& [pid, process] : processes_) {
      process->needs_scan = true;
      invalidate_(*process);
    }
    return;
  }
  // Any new task, ours or not, may have taken over the id of a process that we knew.
  if (event.kind == Kind::kFork) Remove(event.tid);
  const auto found = processes_.find(event.kind == Kind::kFork ? event.parent_pid : event.pid);
  if (found == processes_.end()) return;
  const std::shared_ptr<Process> process = found->second;
  switch (event.kind) {
    case Kind::kFork:
      return Fork(*process, event);
    case Kind::kExec:
      return Exec(*process, event);
    case Kind::kMap:
      return Map(*process, OriginOf(*process, event), event.tid, event.time, /*is_news=*/true);
    case Kind::kRename:
      process->thread_names[event.tid] = event.name;
      return;
    case Kind::kExit:
      if (event.tid == event.pid) process->exited = event.time;
      if (event.tid != event.pid) process->thread_names.erase(event.tid);
      return;
    case Kind::kRecordsLost:
      return;
  }
}

void ProcessTable::Fork(const Process& parent, const ProcessEvent& event) {
  const auto named = parent.thread_names.find(event.parent_tid);
  const ThreadName name = named == parent.thread_names.end() ? parent.name : named->second;
  if (event.pid != event.parent_pid) {
    Process& child = Replace(event.pid);
    child.ancestors = {parent.pid, parent.ancestors[0], parent.ancestors[1]};
    child.space = parent.space;
    child.exe = parent.exe;
    child.launch = parent.launch;
    child.name = name;
    child.is_kernel_thread = parent.is_kernel_thread;
    child.needs_scan = parent.needs_scan;
  }
  processes_[event.pid]->thread_names[event.tid] = name;
}

void ProcessTable::Exec(const Process& before, const ProcessEvent& event) {
  Process& after = Replace(event.pid);
  after.ancestors = before.ancestors;
  after.name = after.thread_names[event.pid] = event.name;
}

void ProcessTable::Map(Process& process, const CodeMapping& mapping, int tid, Instant time,
                       bool is_news) {
  Space::Mapping added{mapping.start, mapping.end, mapping.offset,
                       files_.Find(mapping, process.Tasks(tid), /*open_now=*/is_news)};
  // Exec maps the executable first. By its first sample a short script may be over, and a server
  // may have set its title.
  if (is_news && !process.exe && added.file) {
    process.exe = added;
    process.launch = Launch::Read(tid, mapping.path);
    process.identity.reset();
    if (process.launch && !process.launch->script.empty()) ReadIdentity(process, tid);
  }
  if (process.space.use_count() > 1) process.space = std::make_shared<Space>(*process.space);
  process.space_version = ++last_space_version_;
  if (process.space->Map(std::move(added), time.time_since_epoch().count())) invalidate_(process);
}

void ProcessTable::Scan(Process& process, int tid) {
  process.needs_scan = false;
  process.last_scan = Monotonic::now();
  tid = LiveThread(process.pid, tid);
  const std::string maps = ReadProcFile(tid, "maps");
  process.name = ThreadName::Of(Trim(ReadProcFile(process.pid, "comm")));
  process.is_kernel_thread = maps.empty() && IsKernelThread(process.pid);
  const std::string exe_link = ReadProcLink(tid, "exe");
  for (const CodeMapping& mapping : ParseCodeWithOrigins(maps, process.Tasks(tid))) {
    Map(process, mapping, tid, process.last_scan, /*is_news=*/false);
    if (mapping.path != WithoutDeletedMark(exe_link)) continue;
    const Space::Mapping& exe = *process.space->Find(mapping.start);
    if (process.exe && process.exe->file != exe.file) {  // A missed exec.
      process.identity.reset();
      process.launch.reset();
      process.role_reads_left = 0;
    }
    if (exe.file) process.exe = exe;
  }
  // Now, since a master that is never sampled passes it on to workers that may not live long.
  if (process.exe && !process.launch) process.launch = Launch::Read(tid, process.exe->file->path);
}

void ProcessTable::Rescan(Process& process, int tid, Instant now) {
  if (process.ended || process.exited || now - process.last_scan < kRescanInterval) return;
  Scan(process, tid);
}

void ProcessTable::ReadIdentity(Process& process, int tid) {
  process.identity = Identity{process.launch.value_or(Launch())};
  if (process.is_kernel_thread) {
    process.identity->launch.declared_service = "kernel";
    return;
  }
  tid = LiveThread(process.pid, tid);
  // If it has ended, it most likely had its parent's environment and cgroup.
  for (const int task : process.Tasks(tid)) {
    const std::string exe_link = task == 0 ? "" : ReadProcLink(task, "exe");
    if (exe_link.empty()) continue;
    const bool is_itself = task == tid || task == process.pid;
    if (is_itself && IsInsideExec(task)) return process.identity.reset();  // Until next time.
    if (is_itself && process.exe && !process.launch) {
      process.launch = Launch::Read(task, process.exe->file->path);
    }
    process.identity = Identity::Parse(
        process.launch ? *process.launch : Launch::Parse(ReadProcFile(task, "environ")),
        ReadProcFile(task, "cgroup"));
    if (process.exe) process.identity->exe = ExecutableName(process, task);
    const bool has_role = is_itself && process.identity->launch.has_roles;
    process.role_reads_left = has_role ? kMaxRoleReads : 0;
    return;
  }
}

const std::shared_ptr<Process>& ProcessTable::Sampled(int pid, int tid) {
  auto found = processes_.find(pid);
  if (found == processes_.end()) {
    Replace(pid).needs_scan = true;
    found = processes_.find(pid);
  }
  Process& process = *found->second;
  if (process.needs_scan) Scan(process, tid);
  if (!process.identity) ReadIdentity(process, tid);
  if (process.identity && process.role_reads_left > 0) ReadRole(process);
  return found->second;
}

ThreadName ProcessTable::NameOfThread(Process& process, int tid) {
  const auto [entry, added] = process.thread_names.try_emplace(tid);
  if (added) entry->second = ThreadName::Of(Trim(ReadProcFile(tid, "comm")));
  return entry->second;
}

void ProcessTable::Sweep(Instant now) {
  const bool check_all = now >= next_full_sweep_;  // Exit records can be lost.
  if (check_all) next_full_sweep_ = now + kFullSweepInterval;
  std::erase_if(processes_, [&](const auto& entry) {
    Process& process = *entry.second;
    if (check_all && !process.exited && !ProcessExists(process.pid)) process.exited = now;
    if (!process.exited || now - *process.exited < kKeepAfterExit) return false;
    if (ProcessExists(process.pid)) return false;
    End(process);
    return true;
  });
}

}  // namespace pilotlight
