#include "server/teams/scoped_store.h"

#include <algorithm>
#include <mutex>

#include "profile/capture_id.h"
#include "profile/labels.h"
#include "profile/tenant.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

constexpr std::string_view kOutOfScope = "this token may write only";

// The types of other tools that a scope has been seen to have. Their names are their senders'.
struct OwnTypes {
  std::mutex mutex;
  std::map<std::string, bool> has;
  Time checked;
};

class ScopedSource final : public Source {
 public:
  ScopedSource(std::shared_ptr<Source> source, Selector scope, std::shared_ptr<OwnTypes> types)
      : source_(std::move(source)), scope_(std::move(scope)), types_(std::move(types)) {}

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    ASSIGN_OR_RETURN(auto snapshot, source_->TakeSnapshot());
    return std::make_shared<ScopedSource>(std::move(snapshot), scope_, types_);
  }

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    ASSIGN_OR_RETURN(Catalog catalog, source_->Describe(Narrow(query), with_labels));
    std::vector<ProfileType> types;
    for (ProfileType& type : catalog.types) {
      ASSIGN_OR_RETURN(const bool is_own, HasType(type.name, query));
      if (is_own) types.push_back(std::move(type));
    }
    catalog.types = std::move(types);
    return catalog;
  }

  Result<Profile> Totals(const Query& query, const Split& split) override {
    return source_->Totals(Narrow(query), split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return source_->Merge(Narrow(query), split);
  }
  Result<> MergeInParts(const Query& query, const Split& split, const PartVisitor& visit) override {
    return source_->MergeInParts(Narrow(query), split, visit);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    return source_->Samples(Narrow(query), limit);
  }

 private:
  Query Narrow(Query query) const {
    std::ranges::copy(scope_.matchers, std::back_inserter(query.selector.matchers));
    return query;
  }

  Result<bool> HasType(const std::string& name, const Query& query) {
    if (KnownType(name)) return true;
    const std::scoped_lock lock(types_->mutex);
    if (std::chrono::abs(Now() - types_->checked) > 10s) {
      std::erase_if(types_->has, [](const auto& each) { return !each.second; });
      types_->checked = Now();
    }
    if (!types_->has.contains(name)) {
      ASSIGN_OR_RETURN(const Profile totals,
                       Totals({.type = name, .cancel = query.cancel, .memory = query.memory}, {}));
      types_->has[name] = !totals.rows.empty();
    }
    return types_->has[name];
  }

  std::shared_ptr<Source> source_;
  Selector scope_;
  std::shared_ptr<OwnTypes> types_;
};

class ScopedSink final : public Sink {
 public:
  ScopedSink(Sink& sink, Selector scope) : sink_(sink), scope_(std::move(scope)) {}

  Result<> Write(const Batch& batch) override {
    Batch scoped{.range = batch.range, .types = batch.types, .samples = batch.samples};
    // Two teams can send the same bytes, or the same key.
    if (batch.id != Hash128()) {
      scoped.id = Hash128::Of(
          scope_.ToString().append(reinterpret_cast<const char*>(&batch.id), sizeof batch.id));
    }
    Translator translate(batch.dictionary, scoped.dictionary);
    std::map<LabelSetId, LabelSetId> completed;
    for (Sample& sample : scoped.samples) {
      sample.stack = translate(sample.stack);
      const auto [entry, is_new] = completed.try_emplace(sample.labels);
      if (is_new) entry->second = Complete(scoped.dictionary, translate(sample.labels));
      sample.labels = entry->second;
      if (is_new && !scope_.Matches(scoped.dictionary, sample.labels)) {
        return Fail(ErrorCode::kDenied, "{} {}; use another for '{}'", kOutOfScope,
                    scope_.ToString(),
                    scoped.dictionary.LabelValue(sample.labels, labels::kService));
      }
    }
    return sink_.Write(scoped);
  }

  Result<> AddNames(const Names& names) override { return sink_.AddNames(names); }

 private:
  LabelSetId Complete(Dictionary& dictionary, LabelSetId set) const {
    std::vector<LabelText> added;
    for (const Matcher& each : scope_.matchers) {
      if (each.op() == Matcher::Op::kEqual &&
          (each.name() == labels::kTenant || dictionary.LabelValue(set, each.name()).empty())) {
        added.push_back({each.name(), each.value()});
      }
    }
    // A process that two captures see counts once, but once for each team.
    std::string capture(dictionary.LabelValue(set, labels::kCapture));
    if (!capture.empty()) {
      capture.insert(0, fmt::format("{:x}-", Hash64(scope_.ToString())));
      added.push_back({labels::kCapture, capture});
    }
    return dictionary.AddLabels(added, set);
  }

  Sink& sink_;
  Selector scope_;
};

}  // namespace

std::unique_ptr<Source> ScopeSource(Source& source, Selector scope) {
  return std::make_unique<ScopedSource>(std::shared_ptr<Source>(std::shared_ptr<void>(), &source),
                                        std::move(scope), std::make_shared<OwnTypes>());
}

std::unique_ptr<Sink> ScopeSink(Sink& sink, Selector scope) {
  return std::make_unique<ScopedSink>(sink, std::move(scope));
}

bool IsOutOfScope(const Error& error) { return error.message.starts_with(kOutOfScope); }

}  // namespace pilotlight
