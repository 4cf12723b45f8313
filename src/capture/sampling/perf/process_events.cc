#include "capture/sampling/perf/process_events.h"

#include <sys/sysmacros.h>

#include "base/bytes.h"
#include "base/proc_fs.h"

namespace pilotlight {
namespace {

// The layouts are those in linux/perf_event.h.
struct TaskRecord {
  std::int32_t pid, parent_pid, tid, parent_tid;
};

struct MapRecord {
  std::int32_t pid, tid;
  std::uint64_t start, size, offset;
  std::uint32_t major, minor;
  std::uint64_t inode, inode_generation;
  std::uint32_t protection, flags;
};

std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<ProcessEvent> Parse(const perf_event_header& header, std::string_view body) {
  using Kind = ProcessEvent::Kind;
  // We asked for the time alone to be appended to every record.
  ByteReader trailer(body.substr(body.size() - sizeof(std::uint64_t)));
  ProcessEvent event{.time = InstantFromNanos(trailer.Fixed<std::uint64_t>())};
  ByteReader reader(body);
  switch (header.type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto task = reader.Fixed<TaskRecord>();
      const Kind kind = header.type == PERF_RECORD_FORK ? Kind::kFork : Kind::kExit;
      return ProcessEvent{event.time, kind, task.pid, task.tid, task.parent_pid, task.parent_tid};
    }
    case PERF_RECORD_COMM:
      event.kind = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ? Kind::kExec : Kind::kRename;
      event.pid = reader.Fixed<std::int32_t>();
      event.tid = reader.Fixed<std::int32_t>();
      event.name = ThreadName::Of(reader.rest());
      return event;
    case PERF_RECORD_MMAP2: {
      const auto map = reader.Fixed<MapRecord>();
      event.kind = Kind::kMap;
      event.pid = map.pid;
      event.tid = map.tid;
      event.mapping = {{map.start},
                       {map.start + map.size},
                       {map.offset},
                       {makedev(map.major, map.minor), map.inode, map.inode_generation},
                       std::string(WithoutDeletedMark(UpToNul(reader.rest())))};
      return event;
    }
    case PERF_RECORD_LOST:
      event.kind = Kind::kRecordsLost;
      return event;
    default:
      return std::nullopt;
  }
}

}  // namespace

Result<PerfStream> OpenProcessEvents(PerfStream::Scope scope) {
  perf_event_attr attributes = kNoEvent.Attributes();
  attributes.exclude_kernel = 1;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.task = attributes.comm = attributes.comm_exec = 1;
  attributes.mmap = attributes.mmap2 = 1;
  // Eager, so that a binary is opened before it can be deleted.
  return PerfStream::Open(attributes, scope, 256 << 10, /*eager=*/true);
}

bool DrainProcessEvents(PerfStream& stream, std::vector<ProcessEvent>& events) {
  bool any = false;
  stream.Drain([&](const perf_event_header& header, std::string_view body) {
    any = true;
    auto event = Parse(header, body);
    // A task outside our PID namespace has the id zero.
    if (event && (event->pid > 0 || event->kind == ProcessEvent::Kind::kRecordsLost)) {
      events.push_back(std::move(*event));
    }
  });
  return any;
}

}  // namespace pilotlight
