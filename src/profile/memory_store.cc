#include "profile/memory_store.h"

#include <algorithm>
#include <mutex>

#include "profile/profile_builder.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

// Calls `visit` for the batch's samples that the query selects. An empty `type` is every type.
template <class Visit>
void ForEachSelected(const Batch& batch, const Query& query, std::string_view type, Visit visit) {
  std::vector<std::optional<bool>> matches(batch.dictionary.label_set_count());
  for (const Sample& sample : batch.samples) {
    const ProfileType& its_type = batch.types[sample.type];
    if (!type.empty() && its_type.name != type) continue;
    if (!InRange(sample, its_type, query.range)) continue;
    auto& match = matches[Index(sample.labels)];
    if (!match) match = query.selector.Matches(batch.dictionary, sample.labels);
    if (*match) visit(sample);
  }
}

}  // namespace

Result<> MergeType(std::vector<ProfileType>& known, const ProfileType& type) {
  const auto same = std::ranges::find(known, type.name, &ProfileType::name);
  if (same == known.end()) {
    known.push_back(type);
    return {};
  }
  if (same->unit != type.unit || same->aggregation != type.aggregation) {
    return Fail(ErrorCode::kBadData,
                "type '{}' in {} cannot be added to the one already here, in {}; keep them apart",
                type.name, type.unit, same->unit);
  }
  same->scale = std::max(same->scale, type.scale);
  return {};
}

Result<> MemoryStore::Adopt(Batch batch) {
  const std::unique_lock lock(mutex_);
  if (ids_.contains(batch.id)) return {};
  std::vector<ProfileType> types = types_;
  for (const ProfileType& type : batch.types) RETURN_IF_ERROR(MergeType(types, type));
  types_ = std::move(types);
  if (batch.id != Hash128{}) ids_.insert(batch.id);
  for (const Sample& sample : batch.samples) {
    batch.range = batch.range.Hull({sample.time, sample.time + std::max(sample.span, 1ns)});
  }
  batches_.push_back(std::move(batch));
  return {};
}

Result<> MemoryStore::Write(const Batch& batch) {
  Batch copy{.id = batch.id, .range = batch.range, .types = batch.types, .samples = batch.samples};
  Translator translate(batch.dictionary, copy.dictionary);
  for (Sample& sample : copy.samples) {
    sample.stack = translate(sample.stack);
    sample.labels = translate(sample.labels);
  }
  return Adopt(std::move(copy));
}

Result<> MemoryStore::AddNames(const Names& names) {
  const std::unique_lock lock(mutex_);
  names_.Add(names);
  return {};
}

Result<Catalog> MemoryStore::Describe(const Query& query, bool with_labels) {
  const std::shared_lock lock(mutex_);
  Catalog catalog{.types = types_};
  for (const Batch& batch : batches_) {
    if (!batch.range.empty()) catalog.range = catalog.range.Hull(batch.range);
    if (!with_labels) continue;
    std::vector<bool> seen(batch.dictionary.label_set_count());
    ForEachSelected(batch, query, query.type, [&](const Sample& sample) {
      if (seen[Index(sample.labels)]) return;
      seen[Index(sample.labels)] = true;
      for (const Label label : batch.dictionary[sample.labels]) {
        catalog.labels[std::string(batch.dictionary[label.name])].emplace(
            batch.dictionary[label.value]);
      }
    });
  }
  return catalog;
}

Result<Profile> MemoryStore::Totals(const Query& query, const Split& split) {
  return Build(query, split, /*with_stacks=*/false);
}

Result<Profile> MemoryStore::Merge(const Query& query, const Split& split) {
  return Build(query, split, /*with_stacks=*/true);
}

Result<Profile> MemoryStore::Build(const Query& query, const Split& split, bool with_stacks) {
  const std::shared_lock lock(mutex_);
  ASSIGN_OR_RETURN(ProfileType type, ChooseType(types_, query.type));
  ProfileBuilder builder(std::move(type), query, split, with_stacks);
  for (const Batch& batch : batches_) {
    if (query.cancel.stop_requested())
      return Fail(ErrorCode::kCancelled, "the query was cancelled");
    builder.Add(batch, &names_);
  }
  return std::move(builder).Finish();
}

Result<Batch> MemoryStore::Samples(const Query& query, std::size_t limit) {
  const std::shared_lock lock(mutex_);
  ASSIGN_OR_RETURN(const ProfileType type, ChooseType(types_, query.type));
  Batch answer{.types = {type}};
  for (const Batch& batch : batches_) {
    const TimeRange watched = batch.range.Intersect(query.range);
    if (!watched.empty() && std::ranges::count(batch.types, type.name, &ProfileType::name) != 0) {
      answer.range = answer.range.Hull(watched);
    }
    Translator translate(batch.dictionary, answer.dictionary, &names_);
    ForEachSelected(batch, query, type.name, [&](const Sample& sample) {
      answer.samples.push_back(
          {sample.time, sample.span, 0, translate(sample.stack), translate(sample.labels),
           sample.value.Times(PowerOfTen(type.scale - batch.types[sample.type].scale))});
    });
    if (answer.samples.size() > limit) {
      return Fail(ErrorCode::kTooLarge, "more than {} samples; narrow the time range", limit);
    }
  }
  std::ranges::stable_sort(answer.samples, {}, &Sample::time);
  return answer;
}

}  // namespace pilotlight
