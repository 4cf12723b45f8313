#include "store/clickhouse/runs.h"

#include <algorithm>
#include <ranges>

#include "store/clickhouse/epoch.h"

namespace pilotlight::store::clickhouse {
namespace {

// The column `revision` is the epoch times this, plus the state. Of a run's rows the highest
// counts.
constexpr std::uint64_t kStates = 4;

Run ReadRun(ByteReader& in) {
  Run run{.day = in.Fixed<std::uint32_t>(), .id = in.Fixed<std::uint64_t>()};
  const auto revision = in.Fixed<std::uint64_t>();
  run.state = Run::State(revision % kStates);
  run.since = revision / kStates;
  run.first_epoch = in.Fixed<std::uint32_t>();
  run.end_epoch = in.Fixed<std::uint32_t>();
  run.is_sealed = in.Fixed<std::uint8_t>() != 0;
  run.batches = in.Fixed<std::uint64_t>();
  run.checksum = in.Fixed<std::uint64_t>();
  run.extent = {ReadTime(in), ReadTime(in)};
  run.max_span = Duration(in.Fixed<std::int64_t>());
  ReadArray(in, [&] { run.left_out.emplace_back(in.String()); });
  return run;
}

void WriteRun(const Run& run, std::uint64_t revision, ByteWriter& out) {
  out.Fixed(run.day);
  out.Fixed(run.id);
  out.Fixed(revision);
  out.Fixed(run.first_epoch);
  out.Fixed(run.end_epoch);
  out.Fixed(static_cast<std::uint8_t>(run.is_sealed));
  out.Fixed(run.batches);
  out.Fixed(run.checksum);
  out.Fixed(ToNanos(run.extent.from));
  out.Fixed(ToNanos(run.extent.to));
  out.Fixed(run.max_span.count());
  out.Varint(run.left_out.size());
  for (const std::string& name : run.left_out) out.String(name);
}

}  // namespace

// Two servers may make the same run at once. All must then agree on which stays.
bool Run::Replaces(const Run& other) const {
  if (day != other.day) return false;
  // Any other run can be made again from the samples.
  if (is_sealed != other.is_sealed) return is_sealed && other.first_epoch < end_epoch;
  if (first_epoch > other.first_epoch || end_epoch < other.end_epoch) return false;
  return first_epoch < other.first_epoch ||
         std::tie(end_epoch, id) > std::tie(other.end_epoch, other.id);
}

std::map<std::uint32_t, Chain> RunList::ChainsByDay() const {
  std::map<std::uint32_t, Chain> chains;
  std::map<std::pair<std::uint32_t, std::uint32_t>, const Run*> longest;  // By day and first epoch.
  for (const Run& run : runs) {
    if (run.is_sealed) {
      std::uint32_t& until = chains[run.day].sealed_until;
      until = std::max(until, run.end_epoch);
    }
    if (run.state != Run::State::kLive) continue;
    const Run*& best = longest[{run.day, run.first_epoch}];
    if (best == nullptr || run.Replaces(*best)) best = &run;
  }
  for (const Run* run : std::views::values(longest)) {
    Chain& chain = chains[run->day];
    if (run->first_epoch == chain.end_epoch()) chain.runs.push_back(*run);
  }
  return chains;
}

Result<RunList> ReadRuns(const Schema& schema, std::uint32_t first_day, bool all,
                         const std::stop_token& cancel) {
  RunList list;
  const std::string needed =
      fmt::format(" AND (revision % {} = {} OR sealed)", kStates, Index(Run::State::kLive));
  RETURN_IF_ERROR(
      schema.connection().Select(fmt::format("SELECT * FROM {} FINAL WHERE day >= {}{}",
                                             schema.Table("runs"), first_day, all ? "" : needed),
                                 {cancel}, [&](ByteReader& in) {
                                   Run run = ReadRun(in);
                                   if (run.day != kNoDay) {
                                     list.runs.push_back(std::move(run));
                                   } else if (run.state == Run::State::kLive) {
                                     list.rolled_up_until = run.end_epoch;
                                   }
                                 }));
  return list;
}

Result<> WriteRuns(const Schema& schema, std::span<const Run> runs, Run::State state) {
  if (runs.empty()) return {};
  ASSIGN_OR_RETURN(const Epoch now, CurrentEpoch(schema));
  ByteWriter rows;
  for (const Run& run : runs) WriteRun(run, now.number * kStates + Index(state), rows);
  return schema.connection().Insert(schema.Table("runs"), rows.Take());
}

// It is a row of the same table, so that one statement reads it with the runs that it speaks of.
Result<> WriteRolledUpUntil(const Schema& schema, std::uint32_t epoch) {
  return WriteRuns(schema, std::array{Run{.day = kNoDay, .end_epoch = epoch}},
                   epoch == 0 ? Run::State::kRetired : Run::State::kLive);
}

std::string OfRuns(std::span<const Run> runs) {
  return "run IN " + NumberList(runs | std::views::transform(&Run::id));
}

}  // namespace pilotlight::store::clickhouse
