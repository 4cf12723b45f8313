#include "server/ingest/ingester.h"

#include <algorithm>
#include <thread>

#include "base/bytes.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/batch_codec.h"
#include "profile/labels.h"
#include "server/content.h"
#include "server/teams/scoped_store.h"

namespace pilotlight {
namespace {

constexpr ReadLimits kOrdinaryLimits = [] {
  ReadLimits limits = ReadLimits::ForServer();
  limits.expanded_bytes = 8 << 20;
  limits.memory_bytes = 16 << 20;
  return limits;
}();

bool IsSendersFault(const Error& error) {
  return error.code == ErrorCode::kUsage || error.code == ErrorCode::kBadData;
}

// True at most once a minute.
bool MayLog(std::atomic<Time>& last) {
  if (std::chrono::abs(Now() - last.load()) < 1min) return false;
  last = Now();
  return true;
}

// A store keeps the first meaning that it sees for a name. So without this, one push of `cpu` in
// another unit would have it refuse all captured samples from then on.
Result<> CheckTypes(const Batch& batch) {
  for (const ProfileType& type : batch.types) {
    const auto ours = KnownType(type.name);
    if (!ours || (ours->unit == type.unit && ours->aggregation == type.aggregation)) continue;
    return Fail(ErrorCode::kBadData, "the type '{}' is in {} here, and not in {}; rename it",
                type.name, ours->unit, type.unit);
  }
  return {};
}

void SetIdAndRange(Batch& batch, std::span<const Push::Part> parts) {
  ByteWriter contents;
  batch.range = TimeRange::None();
  for (const Push::Part& part : parts) {
    contents.Fixed(part.content);
    batch.range = batch.range.Hull(part.range);
  }
  const bool is_unique = std::ranges::any_of(parts, &Push::Part::is_unique);
  batch.id = is_unique ? Hash128::Of(contents.bytes()) : Hash128{};
}

// Gives `batch`, which keeps its dictionary, the samples of some parts of `all`, and their types.
void SelectParts(Batch& batch, const Batch& all, std::span<const Push::Part> parts) {
  batch.types.clear();
  batch.samples.clear();
  for (const Push::Part& part : parts) {
    for (Sample sample : std::span(all.samples).subspan(part.begin, part.end - part.begin)) {
      sample.type = batch.AddType(all.types[sample.type]);
      batch.samples.push_back(sample);
    }
  }
  SetIdAndRange(batch, parts);
}

}  // namespace

// More permits than cores, since writers that wait for the disk together share one commit.
Ingester::Ingester(Sink* sink, Source& source)
    : sink_(sink),
      source_(source),
      ordinary_(std::make_shared<ConcurrencyLimiter>(
          std::clamp(2 * std::thread::hardware_concurrency(), 16U, 64U))),
      large_(std::make_shared<ConcurrencyLimiter>(1)),
      intervals_(source) {}

Ingester::Ingester(Sink* sink, Source& source, const Ingester& whole)
    : sink_(sink),
      source_(source),
      ordinary_(whole.ordinary_),
      large_(whole.large_),
      intervals_(source) {}

Result<> Ingester::Ingest(const net::Request& request, const Reader<Batch>& read) {
  return Admit(request, [&](std::string_view body, const ReadLimits& limits) -> Result<> {
    ASSIGN_OR_RETURN(Batch batch, read(body, limits));
    const std::string_view key = request.headers.Get("idempotency-key");
    if (batch.id == Hash128{} && !key.empty()) batch.id = Hash128::Of(key);
    return Write(batch);
  });
}

Result<PushOutcome> Ingester::IngestPush(const net::Request& request, const Reader<Push>& read) {
  Push push;
  RETURN_IF_ERROR(Admit(request, [&](std::string_view body, const ReadLimits& limits) -> Result<> {
    ASSIGN_OR_RETURN(push, read(body, limits));
    if (const std::string_view key = request.headers.Get("idempotency-key"); !key.empty()) {
      for (Push::Part& part : push.parts) {
        part.content = Hash128::Of(fmt::format("{} {}", part.number, key));
        part.is_unique = true;
      }
    }
    AdoptStoredAggregations(push.batch);
    intervals_.Apply(push);
    return WriteParts(push, request.cancel);
  }));
  return Report(push);
}

Result<> Ingester::IngestNames(const net::Request& request) {
  return Admit(request, [this](std::string_view body, const ReadLimits&) -> Result<> {
    ASSIGN_OR_RETURN(const Names names, DecodeNames(body));
    return Classify(sink_->AddNames(names));
  });
}

Result<> Ingester::Admit(const net::Request& request, const Reader<void>& step) {
  if (sink_ == nullptr) {
    return Fail(ErrorCode::kDenied, "this server only shows profiles; send to 'pilotlight serve'");
  }
  const auto attempt = [&](ConcurrencyLimiter& limiter, const ReadLimits& limits) -> Result<> {
    ASSIGN_OR_RETURN(const ConcurrencyLimiter::Permit permit, limiter.Acquire(request.cancel));
    ASSIGN_OR_RETURN(const auto expanded, ExpandContent(request, limits.expanded_bytes));
    return step(expanded ? *expanded : request.body, limits);
  };
  if (request.body.size() <= kOrdinaryLimits.expanded_bytes) {
    Result<> taken = attempt(*ordinary_, kOrdinaryLimits);
    if (taken || taken.error().code != ErrorCode::kTooLarge) return taken;
  }
  return attempt(*large_, ReadLimits::ForServer());
}

Result<> Ingester::Write(const Batch& batch) {
  if (batch.types.empty()) return {};
  RETURN_IF_ERROR(CheckTypes(batch));
  return Classify(sink_->Write(batch));
}

Result<> Ingester::Classify(Result<> stored) {
  if (!stored && IsOutOfScope(stored.error())) return stored;
  if (stored || IsSendersFault(stored.error())) return stored;
  if (MayLog(failure_logged_)) LogWarning("cannot store what is sent: {}", stored.error().message);
  return Fail(ErrorCode::kUnavailable, "{}", stored.error().message);
}

// Only some senders say that a type is a gauge, and a store cannot change what it has as a sum.
void Ingester::AdoptStoredAggregations(Batch& batch) {
  std::unique_lock lock(mutex_);
  const auto is_new = [this](const ProfileType& type) {
    return !KnownType(type.name) && !stored_aggregations_.contains(type.name);
  };
  if (std::ranges::any_of(batch.types, is_new)) {
    lock.unlock();
    const Catalog catalog = source_.Describe({}, /*with_labels=*/false).value_or(Catalog());
    lock.lock();
    for (const ProfileType& type : catalog.types) {
      stored_aggregations_[type.name] = type.aggregation;
    }
  }
  for (ProfileType& type : batch.types) {
    const auto stored = stored_aggregations_.find(type.name);
    if (stored == stored_aggregations_.end() || stored->second == type.aggregation) continue;
    if (stored->second == Aggregation::kSum) type.name += "_gauge";
    type.aggregation = Aggregation::kGauge;
  }
}

// Usually all parts go in one write. If the store refuses that, it gets each half, and so on.
Result<> Ingester::WriteParts(Push& push, const std::stop_token& cancel) {
  // Those with one wrong clock are then neighbours.
  std::ranges::stable_sort(push.parts, {}, [](const Push::Part& part) { return part.range.from; });
  SetIdAndRange(push.batch, push.parts);
  Result<> written = Write(push.batch);
  if (written) return {};

  const Batch all{.types = push.batch.types, .samples = std::move(push.batch.samples)};
  std::vector<std::span<const Push::Part>> waiting;
  for (std::span<const Push::Part> parts = push.parts;;) {
    if (!written && !IsSendersFault(written.error())) return written;
    if (!written && parts.size() == 1) {
      push.Reject(parts.front().number, written.error());
    } else if (!written) {
      waiting.push_back(parts.subspan(parts.size() / 2));
      waiting.push_back(parts.first(parts.size() / 2));
    }
    if (waiting.empty()) return {};
    if (cancel.stop_requested()) return Fail(ErrorCode::kUnavailable, "the push was given up");
    parts = waiting.back();
    waiting.pop_back();
    SelectParts(push.batch, all, parts);
    written = Write(push.batch);
  }
}

// It is logged too, since SDKs do not read the answer.
Result<PushOutcome> Ingester::Report(const Push& push) {
  std::vector<std::string> lines = push.warnings;
  if (push.first_rejection) {
    if (push.rejected == push.profiles) return Fail(*push.first_rejection);
    lines.insert(lines.begin(),
                 fmt::format("refused {} of {} profiles and stored the rest: {}", push.rejected,
                             push.profiles, push.first_rejection->message));
  }
  PushOutcome outcome{static_cast<std::int64_t>(push.rejected), JoinText(lines, "; ")};
  if (!lines.empty() && MayLog(warning_logged_)) {
    const LabelSetId sender = push.parts.empty() ? LabelSetId{} : push.parts.front().sender;
    const std::string_view service = push.batch.dictionary.LabelValue(sender, labels::kService);
    LogWarning("in a profile from {}: {}", service.empty() ? "a client" : service, outcome.warning);
  }
  return outcome;
}

}  // namespace pilotlight
