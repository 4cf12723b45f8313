#include "store/sqlite/format/series_index.h"

#include <algorithm>

#include "store/packed_labels.h"

namespace pilotlight::store {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// Under an empty value, `postings` lists the series whose rows have that label.
constexpr const char* kSchema = R"(
CREATE TABLE postings (name TEXT, value TEXT, series BLOB, PRIMARY KEY (name, value)) WITHOUT ROWID;
CREATE TABLE series_groups (first INTEGER PRIMARY KEY, first_aggregate INT, stop INT, type INT,
                            omitted BLOB, has_minute_stacks INT);
CREATE INDEX chunks_by_series ON chunks (tier, layer, series, stop, start);
)";

Result<std::vector<std::int64_t>> SeriesWith(Partition& partition, const Matcher& matcher) {
  std::vector<std::int64_t> ids;
  const auto take = [&](Row row) {
    if (!row.Bytes(0).empty() && !matcher.Matches(row.Bytes(0))) return;
    std::uint64_t id = 0;
    for (ByteReader in(row.Bytes(1)); !in.rest().empty();) ids.push_back(id += in.Varint());
  };
  Database& database = partition.database();
  RETURN_IF_ERROR(
      matcher.op() == Matcher::Op::kEqual
          ? database.Each("SELECT value, series FROM postings WHERE name = ? AND value IN ('', ?)",
                          {matcher.name(), matcher.value()}, take)
          : database.Each("SELECT value, series FROM postings WHERE name = ?", {matcher.name()},
                          take));
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  return ids;
}

}  // namespace

void SeriesIndexBuilder::AddSeries(std::int64_t id, std::string_view labels,
                                   const std::set<std::string>& row_labels) {
  const auto add = [&](std::string_view name, std::string_view value) {
    Postings& postings = postings_[{std::string(name), std::string(value)}];
    postings.gaps.Varint(static_cast<std::uint64_t>(id - std::exchange(postings.last, id)));
  };
  for (const auto& [name, value] : UnpackLabels(labels)) add(name, value);
  for (const std::string& name : row_labels) add(name, "");
}

Result<> SeriesIndexBuilder::Write(Partition& partition) const {
  Database& database = partition.database();
  RETURN_IF_ERROR(database.RunScript(kSchema));
  for (const auto& [label, postings] : postings_) {
    RETURN_IF_ERROR(database.Run("INSERT INTO postings VALUES (?, ?, ?)",
                                 {label.first, label.second, Blob{postings.gaps.bytes()}}));
  }
  for (const SeriesGroup& group : groups_) {
    RETURN_IF_ERROR(database.Run(
        "INSERT INTO series_groups VALUES (?, ?, ?, ?, ?, ?)",
        {group.members.first, group.members.end, std::max(group.members.end, group.aggregates.end),
         group.type, Blob{PackNames(group.omitted)}, std::int64_t{group.has_minute_stacks}}));
  }
  return {};
}

Result<std::vector<SeriesGroup>> ReadSeriesGroups(Partition& partition, std::string_view type) {
  std::vector<SeriesGroup> groups;
  RETURN_IF_ERROR(partition.database().Each(
      "SELECT type, first, first_aggregate, stop, omitted, has_minute_stacks FROM series_groups"
      " WHERE type IN (SELECT id FROM types WHERE ?1 IN ('', name))",
      {type}, [&](Row row) {
        groups.push_back({row.Integer(0),
                          {row.Integer(1), row.Integer(2)},
                          {row.Integer(2), row.Integer(3)},
                          UnpackNames(row.Bytes(4)),
                          row.Integer(5) != 0});
      }));
  return groups;
}

Result<std::optional<std::vector<std::int64_t>>> FindSeries(Partition& partition,
                                                            const Selector& selector) {
  std::optional<std::vector<std::int64_t>> found;
  for (const Matcher& matcher : selector.matchers) {
    if (matcher.Matches("")) continue;  // Also by any series that lacks the label.
    ASSIGN_OR_RETURN(std::vector<std::int64_t> ids, SeriesWith(partition, matcher));
    if (found) {
      std::erase_if(*found, [&](std::int64_t id) { return !std::ranges::binary_search(ids, id); });
    } else {
      found = std::move(ids);
    }
  }
  return found;
}

}  // namespace pilotlight::store
