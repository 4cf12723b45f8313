#include "formats/pprof/pprof.h"
#include "server/pyroscope/flame_levels.h"
#include "server/pyroscope/querier.h"
#include "server/pyroscope/schemas.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// Go's compiler looks only at the last few frames, and not at the leaf's line.
void ShortenForPgo(Profile& profile, const proto::Message& pgo) {
  const auto kept = static_cast<std::size_t>(pgo.Integer("keep_locations"));
  const bool whole_callees = pgo.Integer("aggregate_callees") != 0;
  Dictionary& dictionary = profile.dictionary;
  std::map<StackId, Value> sums;
  for (const Profile::Row& row : profile.rows) {
    const std::span<const FrameId> all = dictionary[row.stack].frames;
    const auto last = kept == 0 ? all : all.last(std::min(kept, all.size()));
    std::vector<FrameId> frames(last.begin(), last.end());
    if (whole_callees && !frames.empty() && !dictionary[frames.back()].lines.empty()) {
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

Result<Profile> MergeFor(const QuerierCall& call, const proto::Message& request, bool by_function) {
  ASSIGN_OR_RETURN(const auto selection,
                   TypeSelection::FromRequest(call.source, request, call.cancel));
  ASSIGN_OR_RETURN(Profile profile, selection.Merge(call.source, {.by_function = by_function}));
  if (request.Has("stack_trace_selector") && request.Child("stack_trace_selector").Has("go_pgo")) {
    ShortenForPgo(profile, request.Child("stack_trace_selector").Child("go_pgo"));
  }
  return profile;
}

// With the one sample type that was asked for: clients read a sample's first value.
Result<std::string> ToPprof(Profile profile) {
  for (Profile::Row& row : profile.rows) row.value = Value::Uncounted(row.value.sum);
  return EncodePprof(profile);
}

std::string FlameGraphResponse(const FlameLevels& graph) {
  const auto fill = [&graph](proto::Builder& message) {
    for (const std::string& name : graph.names) message.Text("names", name);
    for (const auto& values : graph.levels) {
      message.Child("levels",
                    [&values](proto::Builder& level) { level.Integers("values", values); });
    }
    message.Integer("total", graph.Total()).Integer("max_self", graph.max_self);
    if (graph.totals.size() == 2) {
      message.Integer("leftTicks", graph.totals[0]).Integer("rightTicks", graph.totals[1]);
    }
  };
  return proto::Builder(schema::kFlameGraphResponse).Child("flamegraph", fill).Take();
}

}  // namespace

Result<std::string> SelectMergeStacktraces(const QuerierCall& call) {
  const std::int64_t format = call.request.Integer("format");
  if (format == schema::kTreeFormat || format == schema::kDotFormat) {
    return Fail(ErrorCode::kUsage, "{} is not offered; ask for a flame graph or pprof",
                schema::kFormats.at(format));
  }
  ASSIGN_OR_RETURN(Profile profile, MergeFor(call, call.request, format != schema::kPprofFormat));
  if (format != schema::kPprofFormat) {
    return FlameGraphResponse(FlameLevels::Of(profile, call.request.Integer("max_nodes")));
  }
  ASSIGN_OR_RETURN(const std::string pprof, ToPprof(std::move(profile)));
  return proto::Builder(schema::kFlameGraphResponse)
      .Child("pprof", [&pprof](proto::Builder& holder) { holder.Text("profile", pprof); })
      .Take();
}

Result<std::string> SelectMergeProfile(const QuerierCall& call) {
  ASSIGN_OR_RETURN(Profile profile, MergeFor(call, call.request, /*by_function=*/false));
  return ToPprof(std::move(profile));
}

Result<std::string> Diff(const QuerierCall& call) {
  const proto::Message left_request = call.request.Child("left");
  const proto::Message right_request = call.request.Child("right");
  if (left_request.Text("profile_typeID") != right_request.Text("profile_typeID")) {
    return Fail(ErrorCode::kUsage, "both sides of a diff must have the same profile type");
  }
  ASSIGN_OR_RETURN(const Profile left, MergeFor(call, left_request, /*by_function=*/true));
  ASSIGN_OR_RETURN(const Profile right, MergeFor(call, right_request, /*by_function=*/true));
  const auto max_nodes =
      std::max(left_request.Integer("max_nodes"), right_request.Integer("max_nodes"));
  return FlameGraphResponse(FlameLevels::OfDiff(left, right, max_nodes));
}

}  // namespace pilotlight::pyroscope
