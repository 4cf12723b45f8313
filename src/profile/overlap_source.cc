#include "profile/overlap_source.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "profile/labels.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

// Past this many queries for one answer, overlap is judged by the hour, and then by the day.
constexpr std::size_t kMaxParts = 256;
constexpr Duration kLongestByMinute = 7 * 24h;

using BlocksByService = std::map<std::string, std::set<Time>>;

Query With(Query query, Matcher matcher) {
  query.selector.matchers.push_back(std::move(matcher));
  return query;
}

Query From(const Query& query, std::string_view source) {
  return With(query, Matcher::Equal(labels::kSource, source));
}

Matcher Except(std::string_view name, std::string_view value) {
  return *Matcher::Make(name, Matcher::Op::kNotEqual, value);
}

// The stretches of time outside `shadow` that hold some of `pushed`.
std::vector<TimeRange> Unshadowed(const std::set<Time>& pushed, const std::set<Time>& shadow,
                                  Duration step) {
  std::vector<TimeRange> stretches;
  bool open = false;
  for (const Time block : pushed) {
    const bool counts = !shadow.contains(block);
    if (counts && !open) stretches.push_back({.from = block});
    if (counts) stretches.back().to = block + step;
    open = counts;
  }
  return stretches;
}

void JoinEqualRows(std::vector<Profile::Row>& rows) {
  const auto key = [](const Profile::Row& row) {
    return std::tuple(row.stack, row.labels, row.block);
  };
  std::ranges::sort(rows, {}, key);
  std::size_t kept = 0;
  for (const Profile::Row& row : rows) {
    if (kept > 0 && key(rows[kept - 1]) == key(row)) {
      rows[kept - 1].value += row.value;
    } else {
      rows[kept++] = row;
    }
  }
  rows.resize(kept);
}

class OverlapSource final : public Source {
 public:
  explicit OverlapSource(std::shared_ptr<Source> inner) : inner_(std::move(inner)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    return inner_->Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    return Combine(&Source::Totals, query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return Combine(&Source::Merge, query, split);
  }

  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    ASSIGN_OR_RETURN(const std::vector<Query> parts, Plan(query));
    ASSIGN_OR_RETURN(Batch whole, inner_->Samples(parts.front(), limit));
    for (const Query& next : std::span(parts).subspan(1)) {
      ASSIGN_OR_RETURN(const Batch part, inner_->Samples(next, limit - whole.samples.size()));
      Translator translate(part.dictionary, whole.dictionary);
      for (const Sample& sample : part.samples) {
        whole.samples.push_back({sample.time, sample.span, whole.AddType(part.types[sample.type]),
                                 translate(sample.stack), translate(sample.labels), sample.value});
      }
    }
    if (parts.size() > 1) std::ranges::stable_sort(whole.samples, {}, &Sample::time);
    return whole;
  }

 private:
  Result<BlocksByService> Blocks(const Query& query, Duration step) {
    const Split split{.step = step, .labels = {std::string(labels::kService)}};
    ASSIGN_OR_RETURN(const Profile totals, inner_->Totals(query, split));
    BlocksByService blocks;
    for (const Profile::Row& row : totals.rows) {
      blocks[std::string(totals.dictionary.LabelValue(row.labels, labels::kService))].insert(
          row.block);
    }
    return blocks;
  }

  // The services that have both kinds of `cpu` at all. Cheap, and nearly always none.
  Result<std::vector<std::string>> ServicesWithBoth(const Query& query) {
    std::vector<std::string> services;
    if (query.selector.Mentions(labels::kSource)) return services;
    if (query.type != "cpu") {
      if (!query.type.empty()) return services;
      ASSIGN_OR_RETURN(const Catalog catalog, inner_->Describe(query, /*with_labels=*/false));
      if (std::ranges::count(catalog.types, "cpu", &ProfileType::name) == 0) return services;
    }
    ASSIGN_OR_RETURN(const BlocksByService pushed, Blocks(From(query, "push"), {}));
    if (pushed.empty()) return services;
    ASSIGN_OR_RETURN(const BlocksByService captured, Blocks(From(query, "capture"), {}));
    for (const auto& [service, blocks] : pushed) {
      if (captured.contains(service)) services.push_back(service);
    }
    return services;
  }

  Result<std::vector<Query>> PlanBy(Duration step, const Query& query,
                                    const std::vector<std::string>& services) {
    ASSIGN_OR_RETURN(BlocksByService pushed, Blocks(From(query, "push"), step));
    ASSIGN_OR_RETURN(BlocksByService captured, Blocks(From(query, "capture"), step));
    std::vector<Query> parts{With(query, Except(labels::kSource, "push"))};
    Query other_services = From(query, "push");
    for (const std::string& service : services) {
      other_services.selector.matchers.push_back(Except(labels::kService, service));
      for (const TimeRange stretch : Unshadowed(pushed[service], captured[service], step)) {
        parts.push_back(With(From(query, "push"), Matcher::Equal(labels::kService, service)));
        parts.back().range = stretch.Intersect(query.range);
      }
    }
    parts.push_back(std::move(other_services));
    return parts;
  }

  // Queries that together select what counts, and no sample twice.
  Result<std::vector<Query>> Plan(const Query& query) {
    ASSIGN_OR_RETURN(const auto services, ServicesWithBoth(query));
    if (services.empty()) return std::vector{query};
    ASSIGN_OR_RETURN(const Catalog catalog, inner_->Describe(query, /*with_labels=*/false));
    const bool is_long = catalog.range.Intersect(query.range).length() > kLongestByMinute;
    for (Duration step = is_long ? 1h : 1min;; step = step < 1h ? 1h : 24h) {
      ASSIGN_OR_RETURN(std::vector<Query> parts, PlanBy(step, query, services));
      if (parts.size() <= kMaxParts || step == 24h) return parts;
    }
  }

  Result<Profile> Combine(Result<Profile> (Source::*read)(const Query&, const Split&),
                          const Query& query, const Split& split) {
    ASSIGN_OR_RETURN(const std::vector<Query> parts, Plan(query));
    ASSIGN_OR_RETURN(Profile whole, ((*inner_).*read)(parts.front(), split));
    for (const Query& next : std::span(parts).subspan(1)) {
      ASSIGN_OR_RETURN(const Profile part, ((*inner_).*read)(next, split));
      Translator translate(part.dictionary, whole.dictionary);
      for (const Profile::Row& row : part.rows) {
        whole.rows.push_back({translate(row.stack), translate(row.labels), row.block, row.value});
      }
    }
    if (parts.size() > 1) JoinEqualRows(whole.rows);
    return whole;
  }

  std::shared_ptr<Source> inner_;
};

}  // namespace

std::unique_ptr<Source> WithoutDoubleCounting(std::shared_ptr<Source> source) {
  return std::make_unique<OverlapSource>(std::move(source));
}

}  // namespace pilotlight
