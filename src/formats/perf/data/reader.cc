#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.h"
#include "base/text.h"
#include "formats/perf/data/code.h"
#include "formats/perf/data/file.h"
#include "formats/perf/data/perf_data.h"
#include "formats/perf/data/sample_fields.h"
#include "formats/perf/events.h"
#include "formats/protobuf/locations.h"
#include "profile/labels.h"
#include "symbols/walk_cut.h"

namespace pilotlight {
namespace {

using namespace perf;

constexpr std::uint64_t kStackPointerBit = kHostMachine == Machine::kX86 ? 7 : 31;

bool IsOurArchitecture(std::string_view machine) {
  return machine.empty() || machine == (kHostMachine == Machine::kX86 ? "x86_64" : "aarch64");
}

// Plays a recording's records in order, to know what each process had mapped at each sample.
class Replay {
 public:
  Replay(const File& file, Importer& importer)
      : file_(file), importer_(importer), code_(importer, IsOurArchitecture(file.machine)) {}

  Result<> Run() {
    for (std::size_t i = 0; i < file_.records.size(); ++i) {
      const Record& record = file_.records[i];
      importer_.At("record", i + 1);
      ByteReader body(record.body);
      switch (record.type) {
        case PERF_RECORD_SAMPLE:
          RETURN_IF_ERROR(TakeSample(record));
          break;
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
          Map(record, body);
          break;
        case PERF_RECORD_COMM:
          Rename(record, body);
          break;
        case PERF_RECORD_FORK:
          RETURN_IF_ERROR(Fork(record, body));
          break;
        case PERF_RECORD_LOST:
          body.Take(8);  // The event.
          lost_ += body.Fixed<std::uint64_t>();
          break;
        default:
          break;
      }
      if (!body.ok()) importer_.Skip("it is too short");
    }
    return Finish();
  }

 private:
  struct Pending {
    Sample sample;  // Its stack is one of Code's.
    std::uint32_t event;
    std::int64_t period;
  };

  std::string_view RecordedBuildId(std::string_view path) const {
    const auto found = file_.build_ids.find(path);
    return found == file_.build_ids.end() ? std::string_view() : found->second;
  }

  void Map(const Record& record, ByteReader& body) {
    const auto pid = body.Fixed<std::int32_t>();
    body.Take(4);  // The thread.
    const auto start = body.Fixed<std::uint64_t>();
    const auto size = body.Fixed<std::uint64_t>();
    const auto offset = body.Fixed<std::uint64_t>();
    std::string build_id;
    if (record.type == PERF_RECORD_MMAP2) {
      // The device and the inode, or else the build id after its length; then protection and flags.
      const std::string_view identity = body.Take(24);
      body.Take(8);
      if (body.ok() && (record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
        build_id = ToHex(identity.substr(4, static_cast<unsigned char>(identity[0])));
      }
    }
    const std::string_view path = ZeroEnded(body.rest());
    if (!body.ok() || (record.misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return;
    // The kernel's "offset" is the address at which its code begins.
    if (path.starts_with(kKernelMapping)) {
      return code_.SetKernel(offset, build_id.empty() ? RecordedBuildId(kKernelMapping) : build_id);
    }
    if (IsKernelAddress(start)) return;
    CodeFile* file = code_.FindFile(path, build_id.empty() ? RecordedBuildId(path) : build_id);
    spaces_[pid].Map({{start}, {start + size}, {offset}, file}, 0);
  }

  void Rename(const Record& record, ByteReader& body) {
    const auto pid = body.Fixed<std::int32_t>();
    const auto tid = body.Fixed<std::int32_t>();
    names_[tid] = ZeroEnded(body.rest());
    if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) spaces_[pid] = {};
  }

  // perf marks the forks that it makes up for running processes, whose mappings it lists itself.
  Result<> Fork(const Record& record, ByteReader& body) {
    const auto [pid, parent_pid, tid, parent_tid] = body.Fixed<std::array<std::int32_t, 4>>();
    names_[tid] = names_[parent_tid];
    if (pid == parent_pid || (record.misc & PERF_RECORD_MISC_FORK_EXEC) != 0) return {};
    spaces_[pid] = spaces_[parent_pid];
    return importer_.Charge(spaces_[pid].mappings().size_bytes());
  }

  // Appends the kernel's part of a chain to `frames`, and returns the rest.
  std::vector<RuntimeAddress> SplitChain(const SampleFields& sample, std::vector<FrameId>& frames) {
    std::vector<RuntimeAddress> user;
    bool is_caller = false;
    for (const std::uint64_t entry :
         sample.chain.empty() ? std::span(&sample.address, 1) : sample.chain) {
      if (entry >= PERF_CONTEXT_MAX) {
        is_caller = false;
        continue;
      }
      const std::uint64_t address = entry - (std::exchange(is_caller, true) ? 1 : 0);
      if (IsKernelAddress(address) && user.empty()) {
        frames.push_back(code_.KernelFrame(address));
      } else {
        user.push_back({address});
      }
    }
    return user;
  }

  Cut WalkCopy(const SampleFields& sample, std::uint64_t mask, const Space& space,
               std::vector<RuntimeAddress>& user) {
    user.clear();
    UnwindState state = StateFromPerfRegisters(mask, sample.registers);
    StackCopy copy;
    const std::uint64_t earlier = mask & ((std::uint64_t{1} << kStackPointerBit) - 1);
    copy.Append({sample.registers[std::popcount(earlier)]}, sample.stack);
    copy.truncated = sample.stack_is_full;
    return CutOf(
        WalkStack(state, copy, [&](RuntimeAddress at) { return code_.RuleAt(space, at); }, user));
  }

  // The kernel follows frame pointers also through code that has none, and then ends in rubbish.
  Cut TrimChain(const Space& space, std::vector<RuntimeAddress>& user) {
    const auto unmapped = [&](RuntimeAddress at) { return space.Find(at) == nullptr; };
    user.erase(std::find_if(user.begin() + 1, user.end(), unmapped), user.end());
    return code_.RuleAt(space, user.back()).rule.kind == kUnwindRoot ? Cut::kWhole
                                                                     : Cut::kNoUnwindInfo;
  }

  Result<> TakeSample(const Record& record) {
    const perf_event_attr& attr = file_.events[record.event].attr;
    const auto sample = SampleFields::Parse(record.body, attr);
    if (!sample) {
      importer_.Skip("it is too short");
      return {};
    }
    const Space& space = spaces_[sample->pid];
    std::vector<FrameId> frames;
    std::vector<RuntimeAddress> user = SplitChain(*sample, frames);
    Cut cut = Cut::kWhole;
    if (!sample->registers.empty() && (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0 &&
        (attr.sample_regs_user >> kStackPointerBit & 1) != 0) {
      if (!IsOurArchitecture(file_.machine)) {
        return Fail(ErrorCode::kBadData,
                    "its stacks are copies from {}, and can be walked only there; "
                    "run Pilotlight or `perf script` where it was recorded",
                    file_.machine);
      }
      cut = WalkCopy(*sample, attr.sample_regs_user, space, user);
    } else if (!user.empty() && !sample->chain.empty()) {
      cut = TrimChain(space, user);
    }
    for (const RuntimeAddress at : user) frames.push_back(code_.UserFrame(space, sample->pid, at));
    std::ranges::reverse(frames);
    ASSIGN_OR_RETURN(const StackId stack, code_.AddStack({frames, cut}));
    pending_.push_back({{.time = TimeOfRecord(record), .stack = stack, .labels = LabelsOf(*sample)},
                        record.event,
                        static_cast<std::int64_t>(sample->period & INT64_MAX)});
    return importer_.Charge(sizeof(Pending));
  }

  Time TimeOfRecord(const Record& record) {
    if (!file_.clock_to_unix_nanos) return Time(BoundedDuration(record.time));
    importer_.HasTimeOfDay();
    return TimeOfDay(record.time + *file_.clock_to_unix_nanos).value_or(importer_.options().time);
  }

  LabelSetId LabelsOf(const SampleFields& sample) {
    const std::string_view name = sample.tid == 0 ? "swapper" : names_[sample.tid];
    const auto [known, added] = label_sets_.try_emplace({sample.pid, sample.tid, name});
    if (added) {
      const LabelText host{labels::kHost, file_.host};
      known->second = importer_.AddLabels(
          {&host, 1},
          importer_.AddThread(name, std::to_string(sample.pid), std::to_string(sample.tid)));
    }
    return known->second;
  }

  Result<> Finish() {
    PerfEvents events(importer_);
    const std::vector<StackId> stacks = code_.Named();
    // The first event is the one that was named first, whichever was sampled first.
    std::ranges::stable_sort(pending_, {}, &Pending::event);
    for (Pending& each : pending_) {
      each.sample.stack = stacks[Index(each.sample.stack)];
      RETURN_IF_ERROR(events.Add(file_.events[each.event].name, each.period, each.sample));
    }
    if (lost_ != 0) {
      importer_.Note(fmt::format("perf lost {} records; give `perf record` a larger buffer with -m",
                                 FormatCount(lost_)));
    }
    return {};
  }

  const File& file_;
  Importer& importer_;
  Code code_;
  std::map<std::int32_t, Space> spaces_;            // By process.
  std::map<std::int32_t, std::string_view> names_;  // By thread.
  std::map<std::tuple<std::int32_t, std::int32_t, std::string_view>, LabelSetId> label_sets_;
  std::vector<Pending> pending_;
  std::uint64_t lost_ = 0;
};

}  // namespace

bool IsPerfData(std::string_view bytes) {
  return bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP");
}

Result<> ReadPerfData(std::string_view bytes, Importer& importer) {
  if (!importer.options().symbol_worker) {
    return Fail(ErrorCode::kBadData,
                "perf.data is named from the binaries where it was recorded; open or import it "
                "there, or send the output of `perf script`");
  }
  ASSIGN_OR_RETURN(const File file, File::Read(bytes, importer));
  return Replay(file, importer).Run();
}

}  // namespace pilotlight
