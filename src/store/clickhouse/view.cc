#include "store/clickhouse/view.h"

#include <ranges>

#include "store/clickhouse/epoch.h"

namespace pilotlight::store::clickhouse {
namespace {

// How far the clocks of servers may differ, and an insert take, for a view to hold.
constexpr Duration kArrivalSlack = 1min;

// An insert shows some time after its stamp, so the recent ones that show already are listed.
Result<std::string> ReadVisible(const Schema& schema) {
  const Time now = Now();
  const std::string recent = fmt::format("{} AND {}", RowsOfKind(kArrival),
                                         Within({now - kArrivalSlack, now + 10 * kArrivalSlack}));
  std::vector<std::int64_t> arrived{0};
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT DISTINCT time FROM {} WHERE {}", schema.Table("samples"), recent), {},
      [&](ByteReader& in) { arrived.push_back(in.Fixed<std::int64_t>()); }));
  // A batch's rows are all on one shard, which can so look at its own.
  return fmt::format("batch_low NOT IN (SELECT batch_low FROM {} WHERE {} AND time NOT IN {})",
                     schema.LocalTable("samples"), recent, NumberList(arrived));
}

// Batches of format 1 cannot be found by their epoch, so all are read until they are rolled up.
Result<> ReadPending(const Schema& schema, std::uint32_t rolled_up_until, View& view) {
  const std::string rows =
      rolled_up_until == 0
          ? fmt::format("kind = {}", Index(kWatched))
          : fmt::format("kind = {} AND type >= '{}'", Index(kFiled), EpochKey(rolled_up_until));
  return schema.connection().Select(
      fmt::format("SELECT day, epoch, min(time), max(time + span), max(span) FROM {}"
                  " WHERE {} AND day >= {} AND {} GROUP BY day, epoch",
                  schema.Table("samples"), rows, DayOf(view.horizon), view.visible),
      {}, [&](ByteReader& in) {
        View::Day& day = view.days[in.Fixed<std::uint32_t>()];
        const auto epoch = in.Fixed<std::uint32_t>();
        const TimeRange extent{ReadTime(in), ReadTime(in)};
        const Duration span(in.Fixed<std::int64_t>());
        if (epoch < day.chain.end_epoch()) return;
        day.pending = day.pending.Hull(extent);
        day.max_pending_span = std::max(day.max_pending_span, span);
      });
}

}  // namespace

TimeRange View::Extent() const {
  TimeRange hull = TimeRange::None();
  const auto add = [&](TimeRange range) {
    range = range.Intersect({.from = horizon});
    if (!range.empty()) hull = hull.Hull(range);
  };
  for (const Day& day : std::views::values(days)) {
    add(day.pending);
    for (const Run& run : day.chain.runs) add(run.extent);
  }
  return hull;
}

Result<View> ReadView(const Schema& schema, Time horizon) {
  View view{.horizon = std::max(horizon, Time())};
  ASSIGN_OR_RETURN(const RunList list, ReadRuns(schema, DayOf(horizon), /*all=*/false));
  for (auto& [day, chain] : list.ChainsByDay()) view.days[day].chain = std::move(chain);
  // A slow server's run can end amid another, which then is of no use.
  std::uint32_t rolled_up_until = list.rolled_up_until;
  for (const Run& run : list.runs) {
    const std::uint32_t end = view.days[run.day].chain.end_epoch();
    if (run.end_epoch > end) rolled_up_until = std::min(rolled_up_until, end);
  }
  ASSIGN_OR_RETURN(view.visible, ReadVisible(schema));
  RETURN_IF_ERROR(ReadPending(schema, rolled_up_until, view));
  ASSIGN_OR_RETURN(view.types, schema.ReadTypes());
  return view;
}

}  // namespace pilotlight::store::clickhouse
