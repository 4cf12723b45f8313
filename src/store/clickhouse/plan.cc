#include "store/clickhouse/plan.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight::store::clickhouse {
namespace {

std::string Condition(const Matcher& matcher) {
  const std::string value = LabelValue(matcher.name());
  const bool negated =
      matcher.op() == Matcher::Op::kNotEqual || matcher.op() == Matcher::Op::kNotMatch;
  if (matcher.op() == Matcher::Op::kEqual || matcher.op() == Matcher::Op::kNotEqual) {
    return fmt::format("{} {} {}", value, negated ? "!=" : "=", Quote(matcher.value()));
  }
  return fmt::format("{}match({}, {})", negated ? "NOT " : "", value,
                     Quote(fmt::format("^(?s:{})$", matcher.value())));
}

std::string AnyOf(std::span<const std::string> conditions) {
  return fmt::format("({})", JoinText(conditions, " OR "));
}

// The parts of `outer` before and after `inner`, which lies within it.
std::array<TimeRange, 2> Around(TimeRange inner, TimeRange outer) {
  if (inner.empty()) return {outer, TimeRange::None()};
  return {{{outer.from, inner.from}, {inner.to, outer.to}}};
}

void AddCells(std::string_view rows, Tier tier, std::span<const TimeRange> ranges,
              std::vector<std::string>& conditions) {
  for (const TimeRange range : ranges) {
    if (range.empty()) continue;
    conditions.push_back(fmt::format("{} AND tier = {} AND {}", rows, Index(tier), Within(range)));
  }
}

bool BlocksHoldWholeCells(Tier tier, const Split& split) {
  return split.step == 0ns ||
         (split.step % StepOf(tier) == 0ns && split.origin == CellOf(tier, split.origin).from);
}

std::string Rows(std::span<const Run> runs, Layer layer) {
  return fmt::format("{} AND layer = {}", OfRuns(runs), Index(layer));
}

}  // namespace

void Plan::Days::Add(std::uint32_t day, const Chain& chain, TimeRange reach) {
  TimeRange extent = TimeRange::None();
  for (const Run& run : chain.runs) {
    if (run.extent.Intersect(reach).empty()) continue;
    runs.push_back(run);
    extent = extent.Hull(run.extent);
    max_span = std::max(max_span, run.max_span);
  }
  if (extent.empty()) return;
  samples.push_back(
      fmt::format("day = {} AND epoch < {} AND {}", day, chain.end_epoch(), Within(extent)));
}

void Plan::Days::ChooseCells(TimeRange range, const Split& split, Tier finest) {
  cells.fill(TimeRange::None());
  cells[Index(Tier::kSamples)] = range;
  for (const Tier tier : kRollupTiers) {
    if (range.empty() || tier < finest || !BlocksHoldWholeCells(tier, split)) continue;
    cells.at(Index(tier)) = {CellOf(tier, range.from - 1ns).to, CellOf(tier, range.to).from};
  }
}

std::array<TimeRange, 2> Plan::Days::Edges() const {
  const TimeRange minutes = cells[Index(Tier::kMinute)];
  return Around(minutes.empty() ? cells[Index(Tier::kHour)] : minutes, cells.front());
}

Plan::Plan(const Schema& schema, const View& view, const Query& query, const Split& split,
           bool with_stacks)
    : schema_(schema),
      view_(view),
      range_(query.range.Intersect({view.horizon, kStorableTime.to})),
      labels_(split.labels) {
  for (const Matcher& matcher : query.selector.matchers) {
    selector_ += " AND " + Condition(matcher);
    labels_.emplace_back(matcher.name());
  }
  if (range_.empty()) range_ = {Time(), Time()};
  for (const auto& [number, day] : view.days) {
    if (day.chain.sealed_until > 0) {
      sealed_.Add(number, day.chain, WholeMinutes(range_));
    } else {
      whole_.Add(number, day.chain, range_);
    }
    if (day.pending.Intersect(range_).empty()) continue;
    pending_.push_back(fmt::format("day = {} AND epoch >= {} AND {}", number, day.chain.end_epoch(),
                                   Within(day.pending)));
    max_pending_span_ = std::max(max_pending_span_, day.max_pending_span);
  }
  whole_.layer = sealed_.layer = with_stacks ? Layer::kStacks : Layer::kTotals;
  sealed_.ChooseCells(range_, split, Tier::kMinute);
  is_detailed_ = split.all_labels || !LabelsLackedBy(whole_.runs).empty();
  if (is_detailed_) whole_.layer = Layer::kDetailedTotals;
  whole_.ChooseCells(range_, split, is_detailed_ ? Tier::kHour : Tier::kMinute);
  if (is_detailed_ && with_stacks)
    std::ranges::fill(std::span(whole_.cells).subspan(1), TimeRange::None());
}

std::vector<std::string> Plan::LabelsLackedBy(std::span<const Run> runs) const {
  std::set<std::string> lacked;
  for (const Run& run : runs) {
    std::ranges::copy_if(labels_, std::inserter(lacked, lacked.end()), [&](const auto& name) {
      return IsShortLived(name) || std::ranges::count(run.left_out, name) != 0;
    });
  }
  return {lacked.begin(), lacked.end()};
}

std::optional<Time> Plan::samples_from() const {
  if (sealed_.runs.empty()) return std::nullopt;
  return StartOf(sealed_.runs.back().day + 1);
}

// FINAL is what makes a batch that was inserted twice count once.
SampleRows Plan::SamplesIn(std::span<const std::string> days, RowKind kind, std::string_view types,
                           Duration max_span) const {
  return {schema_.Table("samples") + " FINAL",
          fmt::format("kind = {} AND {} AND {}{}", Index(kind), types, AnyOf(days),
                      kind == kSample ? selector_ : ""),
          max_span};
}

std::optional<SampleRows> Plan::Pending(RowKind kind, std::string_view types) const {
  if (pending_.empty()) return std::nullopt;
  SampleRows rows = SamplesIn(pending_, kind, types, max_pending_span_);
  rows.filter = " AND " + view_.visible;
  return rows;
}

std::optional<SampleRows> Plan::LongSamples(const Days& days, std::string_view types) const {
  if (days.max_span <= kMaxRolledSpan) return std::nullopt;
  return SampleRows{
      schema_.Table("sums"),
      fmt::format("{} AND {}{}", Rows(days.runs, Layer::kLongSamples), types, selector_),
      days.max_span};
}

std::vector<Plan::Samples> Plan::SamplesOf(std::string_view types, Aggregation aggregation) const {
  std::vector<Samples> sets;
  const auto add = [&](std::optional<SampleRows> rows, TimeRange range) {
    if (rows && !range.empty()) sets.push_back({*std::move(rows), range});
  };
  add(Pending(kSample, types), range_);
  SampleRows rolled_up = SamplesIn(whole_.samples, kSample, types, whole_.max_span);
  if (aggregation == Aggregation::kSum) {
    add(LongSamples(whole_, types), range_);
    add(LongSamples(sealed_, types), range_);
    rolled_up.condition += " AND span <= " + Number(kMaxRolledSpan);
    rolled_up.max_span = std::min(rolled_up.max_span, kMaxRolledSpan);
  }
  for (const TimeRange edge : whole_.Edges()) {
    const auto reaches = [&](const Run& run) { return !run.extent.Intersect(edge).empty(); };
    if (std::ranges::any_of(whole_.runs, reaches)) add(rolled_up, edge);
  }
  return sets;
}

std::vector<SampleRows> Plan::KeptSamples(std::string_view types) const {
  std::vector<SampleRows> sets;
  if (auto pending = Pending(kSample, types)) sets.push_back(*std::move(pending));
  if (auto kept = LongSamples(sealed_, types)) sets.push_back(*std::move(kept));
  if (!whole_.runs.empty()) {
    sets.push_back(SamplesIn(whole_.samples, kSample, types, whole_.max_span));
  }
  return sets;
}

std::string Plan::Cells(std::string_view types) const {
  std::vector<std::string> conditions;
  for (const Days* days : {&whole_, &sealed_}) {
    if (days->runs.empty()) continue;
    TimeRange coarser = TimeRange::None();
    for (const Tier tier : {Tier::kDay, Tier::kHour, Tier::kMinute}) {
      const TimeRange cells = days->cells.at(Index(tier));
      if (cells.empty()) continue;
      AddCells(Rows(days->runs, days->layer), tier, Around(coarser, cells), conditions);
      coarser = cells;
    }
  }
  return SumsWhere(types, conditions);
}

std::string Plan::LooseMinutes(std::string_view types) const {
  if (sealed_.runs.empty()) return "";
  std::vector<std::string> conditions;
  AddCells(Rows(sealed_.runs, sealed_.layer), Tier::kMinute,
           Around(sealed_.cells[Index(Tier::kMinute)], WholeMinutes(range_)), conditions);
  return SumsWhere(types, conditions);
}

std::string Plan::Watched() const {
  std::vector<Run> runs = whole_.runs;
  runs.insert(runs.end(), sealed_.runs.begin(), sealed_.runs.end());
  if (runs.empty()) return "";
  return fmt::format("{} WHERE {}", schema_.Table("sums"), Rows(runs, Layer::kWatched));
}

std::string Plan::Coverage(std::string_view types) const {
  std::vector<std::string> conditions;
  const auto add = [&](const Days& days, Layer layer, TimeRange range) {
    if (days.runs.empty()) return;
    conditions.push_back(fmt::format("{} AND tier = 0 AND time < {} AND time + span > {}",
                                     Rows(days.runs, layer), Number(range.to), Number(range.from)));
  };
  add(whole_, is_detailed_ ? Layer::kDetailedCoverage : Layer::kCoverage, range_);
  add(sealed_, Layer::kCoverage, WholeMinutes(range_));
  return SumsWhere(types, conditions);
}

std::string Plan::SumsWhere(std::string_view types, std::span<const std::string> any_of) const {
  if (any_of.empty()) return "";
  return fmt::format("{} WHERE {} AND {}{}", schema_.Table("sums"), types, AnyOf(any_of),
                     selector_);
}

}  // namespace pilotlight::store::clickhouse
