#include "server/ingest/intake.h"

#include <algorithm>
#include <thread>

#include "profile/batch_codec.h"
#include "server/content.h"

namespace pilotlight {
namespace {

constexpr ReadLimits kOrdinaryLimits = [] {
  ReadLimits limits = ReadLimits::ForServer();
  limits.expanded_bytes = 8 << 20;
  limits.memory_bytes = 16 << 20;
  return limits;
}();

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

}  // namespace

// More places than cores, since writers that wait for the disk together share one commit.
Intake::Intake(Sink* sink)
    : sink_(sink), ordinary_(std::clamp(2 * std::thread::hardware_concurrency(), 16U, 64U)) {}

Result<> Intake::Take(const net::Request& request, const Reader& read) {
  return Admit(request, [&](std::string_view body, const ReadLimits& limits) -> Result<> {
    ASSIGN_OR_RETURN(Batch batch, read(body, limits));
    if (batch.types.empty()) return {};
    RETURN_IF_ERROR(CheckTypes(batch));
    const std::string_view key = request.headers.Get("idempotency-key");
    if (batch.id == Hash128{} && !key.empty()) batch.id = Hash128::Of(key);
    return sink_->Write(batch);
  });
}

Result<> Intake::TakeNames(const net::Request& request) {
  return Admit(request, [this](std::string_view body, const ReadLimits&) -> Result<> {
    ASSIGN_OR_RETURN(const Names names, DecodeNames(body));
    return sink_->AddNames(names);
  });
}

Result<> Intake::Admit(const net::Request& request, const Step& step) {
  if (sink_ == nullptr) {
    return Fail(ErrorCode::kDenied, "this server only shows profiles; send to 'pilotlight serve'");
  }
  const auto attempt = [&](Gate& gate, const ReadLimits& limits) -> Result<> {
    ASSIGN_OR_RETURN(const Gate::Pass pass, gate.Enter(request.cancel));
    ASSIGN_OR_RETURN(const auto expanded, ExpandContent(request, limits.expanded_bytes));
    return step(expanded ? *expanded : request.body, limits);
  };
  if (request.body.size() <= kOrdinaryLimits.expanded_bytes) {
    Result<> taken = attempt(ordinary_, kOrdinaryLimits);
    if (taken || taken.error().code != ErrorCode::kTooLarge) return taken;
  }
  return attempt(large_, ReadLimits::ForServer());
}

}  // namespace pilotlight
