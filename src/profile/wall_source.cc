#include "profile/wall_source.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "profile/labels.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

constexpr std::string_view kWall = "wall";

struct Part {
  std::string_view type;
  std::string_view state;
};
constexpr auto kParts =
    std::to_array<Part>({{"cpu", "running"}, {"runqueue", "runnable"}, {"offcpu", "blocked"}});

bool HasTime(const Catalog& catalog, std::string_view name) {
  return std::ranges::any_of(catalog.types, [name](const ProfileType& type) {
    return type.name == name && type.unit == "nanoseconds" && type.scale == 0;
  });
}

bool OffersWall(const Catalog& catalog) {
  return std::ranges::count(catalog.types, kWall, &ProfileType::name) != 0;
}

// Another tool's `wall` in another unit cannot be added to, so it stays as it is.
bool DerivesWall(const Catalog& catalog) {
  return HasTime(catalog, "offcpu") && (!OffersWall(catalog) || HasTime(catalog, kWall));
}

// A query for one of the stored types, and the state that its samples stand for.
struct PartQuery {
  Query query;
  std::string_view state;  // Empty for a stored `wall`.
};

std::vector<PartQuery> PartQueries(const Catalog& catalog, const Query& wall) {
  std::vector<PartQuery> parts;
  for (const Part& part : kParts) {
    PartQuery asked{wall, part.state};
    asked.query.type = part.type;
    bool selected = HasTime(catalog, part.type);
    std::erase_if(asked.query.selector.matchers, [&](const Matcher& matcher) {
      if (matcher.name() != kStateLabel) return false;
      selected &= matcher.Matches(part.state);
      return true;
    });
    if (selected) parts.push_back(std::move(asked));
  }
  if (OffersWall(catalog)) {
    // SDKs push a `wall` of their own. Dividing by origin counts nothing twice, even if the inner
    // source derives the type too.
    for (PartQuery& part : parts) {
      part.query.selector.matchers.push_back(Matcher::Equal(labels::kSource, "capture"));
    }
    parts.push_back({wall});
    parts.back().query.selector.matchers.push_back(
        *Matcher::Make(labels::kSource, Matcher::Op::kNotEqual, "capture"));
  }
  return parts;
}

LabelSetId WithState(Dictionary& dictionary, LabelSetId labels, std::string_view state) {
  return state.empty() ? labels : dictionary.AddLabels({{kStateLabel, state}}, labels);
}

class WallSource final : public Source {
 public:
  explicit WallSource(std::shared_ptr<Source> inner) : inner_(std::move(inner)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    ASSIGN_OR_RETURN(const auto parts, Plan(query));
    ASSIGN_OR_RETURN(Catalog catalog, parts ? DescribeWall(*parts, with_labels)
                                            : inner_->Describe(query, with_labels));
    if (DerivesWall(catalog) && !OffersWall(catalog)) catalog.types.push_back(*KnownType(kWall));
    return catalog;
  }

  Result<Profile> Totals(const Query& query, const Split& split) override {
    return Combine(&Source::Totals, query, split);
  }

  Result<Profile> Merge(const Query& query, const Split& split) override {
    return Combine(&Source::Merge, query, split);
  }

  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    ASSIGN_OR_RETURN(const auto parts, Plan(query));
    if (!parts) return inner_->Samples(query, limit);
    Batch wall{.types = {*KnownType(kWall)}};
    for (const auto& [part_query, state] : *parts) {
      ASSIGN_OR_RETURN(const Batch part, inner_->Samples(part_query, limit));
      if (wall.samples.size() + part.samples.size() > limit) {
        return Fail(ErrorCode::kTooLarge, "more than {} samples; narrow the time range", limit);
      }
      if (!part.range.empty()) wall.range = wall.range.Hull(part.range);
      Translator translate(part.dictionary, wall.dictionary);
      for (const Sample& sample : part.samples) {
        const LabelSetId labels = WithState(wall.dictionary, translate(sample.labels), state);
        wall.samples.push_back(
            {sample.time, sample.span, 0, translate(sample.stack), labels, sample.value});
      }
    }
    std::ranges::stable_sort(wall.samples, {}, &Sample::time);
    return wall;
  }

 private:
  // Nothing if the inner source answers the query itself.
  Result<std::optional<std::vector<PartQuery>>> Plan(const Query& query) {
    if (query.type != kWall) return std::nullopt;
    ASSIGN_OR_RETURN(const Catalog catalog, inner_->Describe({.cancel = query.cancel}, false));
    if (!DerivesWall(catalog)) return std::nullopt;
    return PartQueries(catalog, query);
  }

  Result<Catalog> DescribeWall(const std::vector<PartQuery>& parts, bool with_labels) {
    ASSIGN_OR_RETURN(Catalog catalog, inner_->Describe({}, /*with_labels=*/false));
    if (!with_labels) return catalog;
    for (const auto& [query, state] : parts) {
      ASSIGN_OR_RETURN(Catalog part, inner_->Describe(query, /*with_labels=*/true));
      if (!part.labels.empty() && !state.empty())
        catalog.labels[std::string(kStateLabel)].emplace(state);
      for (auto& [name, values] : part.labels) catalog.labels[name].merge(values);
    }
    return catalog;
  }

  Result<Profile> Combine(Result<Profile> (Source::*read)(const Query&, const Split&),
                          const Query& query, const Split& split) {
    ASSIGN_OR_RETURN(const auto parts, Plan(query));
    if (!parts) return ((*inner_).*read)(query, split);
    const bool by_state = split.all_labels || std::ranges::count(split.labels, kStateLabel) != 0;
    Profile wall{.type = *KnownType(kWall), .step = split.step};
    std::map<std::tuple<StackId, LabelSetId, Time>, Value> sums;
    for (const auto& [part_query, state] : *parts) {
      ASSIGN_OR_RETURN(const Profile part, ((*inner_).*read)(part_query, split));
      if (!part.range.empty()) wall.range = wall.range.Hull(part.range);
      for (const std::string& note : part.notes) {
        if (std::ranges::count(wall.notes, note) == 0) wall.notes.push_back(note);
      }
      Translator translate(part.dictionary, wall.dictionary);
      for (const Profile::Row& row : part.rows) {
        LabelSetId labels = translate(row.labels);
        if (by_state) labels = WithState(wall.dictionary, labels, state);
        sums[{translate(row.stack), labels, row.block}] += row.value;
      }
    }
    for (const auto& [key, value] : sums) {
      const auto& [stack, labels, block] = key;
      wall.rows.push_back({stack, labels, block, value});
    }
    return wall;
  }

  std::shared_ptr<Source> inner_;
};

}  // namespace

std::unique_ptr<Source> WithWallTime(std::shared_ptr<Source> source) {
  return std::make_unique<WallSource>(std::move(source));
}

}  // namespace pilotlight
