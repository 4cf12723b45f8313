#include "formats/pprof/pprof.h"
#include "server/pyroscope/flame_levels.h"
#include "server/pyroscope/querier.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// Go's compiler looks only at the last few frames, and not at the leaf's line.
void ShortenForPgo(Profile& profile, const pb::StackTraceSelector::GoPgo& pgo) {
  const std::size_t kept = pgo.keep_locations();
  Dictionary& dictionary = profile.dictionary;
  std::map<StackId, Value> sums;
  for (const Profile::Row& row : profile.rows) {
    const std::span<const FrameId> all = dictionary[row.stack].frames;
    const auto last = kept == 0 ? all : all.last(std::min(kept, all.size()));
    std::vector<FrameId> frames(last.begin(), last.end());
    if (pgo.aggregate_callees() && !frames.empty() && !dictionary[frames.back()].lines.empty()) {
      const Frame leaf = dictionary[frames.back()];
      std::vector<Line> lines(leaf.lines.begin(), leaf.lines.end());
      lines.back().line = 0;
      frames.back() = dictionary.AddFrame({.lines = lines});
    }
    sums[dictionary.AddStack({frames})] += row.value;
  }
  profile.rows.clear();
  for (const auto& [stack, value] : sums) profile.rows.push_back({.stack = stack, .value = value});
}

template <class Request>
Result<Profile> MergeFor(Querier& querier, const Request& request, bool by_function) {
  ASSIGN_OR_RETURN(const auto selection, SelectionOf(querier, request));
  ASSIGN_OR_RETURN(Profile profile, selection.Merge(querier, {.by_function = by_function}));
  if constexpr (requires { request.stack_trace_selector(); }) {
    const pb::StackTraceSelector& selector = request.stack_trace_selector();
    if (selector.has_go_pgo()) ShortenForPgo(profile, selector.go_pgo());
  }
  return profile;
}

// With the one sample type that was asked for: clients read a sample's first value.
Result<pb::Pprof> ToPprof(Profile profile) {
  for (Profile::Row& row : profile.rows) row.value = Value::Uncounted(row.value.sum);
  ASSIGN_OR_RETURN(const std::string bytes, EncodePprof(profile));
  pb::Pprof pprof;
  if (!pprof.ParseFromString(bytes)) return Fail(ErrorCode::kTooLarge, "the profile is too large");
  return pprof;
}

pb::FlameGraphResponse ToResponse(const FlameLevels& graph) {
  pb::FlameGraphResponse response;
  auto& message = *response.mutable_flamegraph();
  message.mutable_names()->Add(graph.names.begin(), graph.names.end());
  for (const auto& values : graph.levels) {
    message.add_levels()->mutable_values()->Add(values.begin(), values.end());
  }
  message.set_total(graph.Total());
  message.set_max_self(graph.max_self);
  if (graph.totals.size() == 2) {
    message.set_leftticks(graph.totals[0]);
    message.set_rightticks(graph.totals[1]);
  }
  return response;
}

template <class Request>
Result<pb::FlameGraphResponse> MergeInFormat(Querier& querier, const Request& request) {
  const pb::ProfileFormat format = request.format();
  if (format == pb::PROFILE_FORMAT_TREE || format == pb::PROFILE_FORMAT_DOT) {
    return Fail(ErrorCode::kUsage, "{} is not offered; ask for a flame graph or pprof",
                pb::ProfileFormat_Name(format));
  }
  const bool as_pprof = format == pb::PROFILE_FORMAT_PPROF;
  ASSIGN_OR_RETURN(Profile profile, MergeFor(querier, request, /*by_function=*/!as_pprof));
  if (!as_pprof) return ToResponse(FlameLevels::Of(profile, request.max_nodes()));
  pb::FlameGraphResponse response;
  ASSIGN_OR_RETURN(*response.mutable_pprof()->mutable_profile(), ToPprof(std::move(profile)));
  return response;
}

}  // namespace

Result<pb::FlameGraphResponse> SelectMergeStacktraces(Querier& querier,
                                                      const pb::StacktracesRequest& request) {
  return MergeInFormat(querier, request);
}

Result<pb::FlameGraphResponse> SelectMergeSpanProfile(Querier& querier,
                                                      const pb::SpanProfileRequest& request) {
  return MergeInFormat(querier, request);
}

Result<pb::Pprof> SelectMergeProfile(Querier& querier, const pb::MergeProfileRequest& request) {
  ASSIGN_OR_RETURN(Profile profile, MergeFor(querier, request, /*by_function=*/false));
  return ToPprof(std::move(profile));
}

Result<pb::FlameGraphResponse> Diff(Querier& querier, const pb::DiffRequest& request) {
  if (request.left().profile_typeid() != request.right().profile_typeid()) {
    return Fail(ErrorCode::kUsage, "both sides of a diff must have the same profile type");
  }
  ASSIGN_OR_RETURN(const Profile left, MergeFor(querier, request.left(), /*by_function=*/true));
  ASSIGN_OR_RETURN(const Profile right, MergeFor(querier, request.right(), /*by_function=*/true));
  const auto max_nodes = std::max(request.left().max_nodes(), request.right().max_nodes());
  return ToResponse(FlameLevels::OfDiff(left, right, max_nodes));
}

}  // namespace pilotlight::pyroscope
