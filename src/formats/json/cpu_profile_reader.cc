#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/json/cpu_profile.h"
#include "formats/json/json.h"

namespace pilotlight {
namespace {

class CallNodes {
 public:
  struct Node {
    std::optional<FrameId> frame;  // Unset for the root, which is no function.
    std::optional<std::int64_t> parent;
    std::int64_t hits = 0;
    std::optional<StackId> stack;
  };

  explicit CallNodes(Importer& importer) : importer_(importer) {}

  void ReadList(const std::vector<Json>& list) {
    for (const Json entry : list) Add(entry, entry["callFrame"], 1, entry["parent"].Integer());
    for (const Json entry : list) {
      const auto parent = entry["id"].Integer();
      for (const Json child : entry["children"].Items()) {
        const auto found = nodes_.find(child.Integer().value_or(-1));
        if (found != nodes_.end()) found->second.parent = parent;
      }
    }
  }

  void ReadTree(Json head) {
    std::vector<std::pair<Json, std::optional<std::int64_t>>> pending{{head, std::nullopt}};
    while (!pending.empty()) {
      const auto [entry, parent] = pending.back();
      pending.pop_back();
      Add(entry, entry, 0, parent);
      const auto id = entry["id"].Integer();
      for (const Json child : entry["children"].Items()) pending.emplace_back(child, id);
    }
  }

  // Nothing if there is no such node, or if its parents go round in a circle.
  std::optional<StackId> StackOf(std::optional<std::int64_t> id) {
    const auto leaf = id ? nodes_.find(*id) : nodes_.end();
    if (leaf == nodes_.end()) return std::nullopt;
    if (leaf->second.stack) return leaf->second.stack;
    std::vector<FrameId> frames;
    std::size_t steps = 0;
    for (auto at = leaf; at != nodes_.end();) {
      if (++steps > nodes_.size()) {
        nodes_.erase(at);  // Breaks the circle, so that it is walked only once.
        return std::nullopt;
      }
      if (at->second.frame) frames.push_back(*at->second.frame);
      at = at->second.parent ? nodes_.find(*at->second.parent) : nodes_.end();
    }
    std::ranges::reverse(frames);
    return leaf->second.stack = importer_.AddStack(frames);
  }

  // Each node's id and the number of its own samples, for a profile that does not list them.
  std::vector<std::pair<std::int64_t, std::int64_t>> Hits() const {
    std::vector<std::pair<std::int64_t, std::int64_t>> hits;
    for (const auto& [id, node] : nodes_) {
      if (node.hits > 0) hits.emplace_back(id, node.hits);
    }
    return hits;
  }

 private:
  // The list counts lines from zero, the tree from one.
  void Add(Json entry, Json call, int line_shift, std::optional<std::int64_t> parent) {
    importer_.At("node", ++seen_);
    const auto id = entry["id"].Integer();
    if (!id || nodes_.contains(*id)) return importer_.Skip("it has no id of its own");
    const std::string_view url = call["url"].Text();
    const std::uint32_t line = LineNumber(
        std::min<std::int64_t>(call["lineNumber"].Integer().value_or(-1), INT32_MAX) + line_shift);
    std::string name(call["functionName"].Text());
    // Functions are told apart by name, so the anonymous ones need their place in it.
    if (name.empty()) {
      name = url.empty() ? "(anonymous)" : fmt::format("(anonymous {}:{})", BaseName(url), line);
    }
    Node node{.parent = parent, .hits = entry["hitCount"].Integer().value_or(0)};
    if (name != "(root)" || has_root_) {
      node.frame = importer_.AddFunction(name, FrameKind::kManaged, url, line);
    }
    has_root_ |= !node.frame;
    nodes_.emplace(*id, node);
  }

  Importer& importer_;
  std::map<std::int64_t, Node> nodes_;
  std::uint64_t seen_ = 0;
  bool has_root_ = false;
};

// When each sample was taken, on the profile's own clock. Empty if it does not say.
std::vector<Duration> ReadTimes(Json profile) {
  constexpr Int128 kNanosPerMicro = 1000;
  const bool are_deltas = profile["timeDeltas"].is_array();
  std::vector<Duration> times;
  Int128 micros = are_deltas ? profile["startTime"].Integer().value_or(0) : 0;
  std::optional<Int128> origin;
  for (const Json entry : profile[are_deltas ? "timeDeltas" : "timestamps"].Items()) {
    const auto number = entry.Number().value_or(Decimal());
    micros = (are_deltas ? micros : 0) + number.DigitsAt(9) / 1'000'000'000;
    if (!origin) origin = micros;
    // V8 now and then steps back a little.
    times.push_back(std::max(BoundedDuration((micros - *origin) * kNanosPerMicro),
                             times.empty() ? Duration() : times.back()));
  }
  return times;
}

Result<> ReadSamples(Json profile, CallNodes& nodes, Importer& importer) {
  const std::uint32_t samples = importer.AddType("samples", "count");
  const std::vector<Json> ids = profile["samples"].Items();
  const std::vector<Duration> times = ReadTimes(profile);
  const bool timed = times.size() >= ids.size() && ids.size() > 1;
  const std::uint32_t elapsed = timed ? importer.AddType("time", "nanoseconds") : samples;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    importer.At("sample", i + 1);
    const auto stack = nodes.StackOf(ids[i].Integer());
    if (!stack) {
      importer.Skip("its node is not in the file");
      continue;
    }
    const Time time(timed ? times[i] : Duration());
    RETURN_IF_ERROR(importer.Add({time, {}, samples, *stack, {}, Value::Ticks(1, 1)}));
    if (!timed) continue;
    // A sample stands for the time until the next; the last one for the mean.
    const Duration weight =
        i + 1 < ids.size() ? times[i + 1] - times[i] : times[i] / std::int64_t(i);
    RETURN_IF_ERROR(importer.Add({time, {}, elapsed, *stack, {}, Value::Sampled(weight.count())}));
  }
  if (!ids.empty()) return {};
  for (const auto& [id, hits] : nodes.Hits()) {
    const StackId stack = nodes.StackOf(id).value_or(StackId::kEmpty);
    RETURN_IF_ERROR(
        importer.Add({.type = samples, .stack = stack, .value = Value::Ticks(hits, hits)}));
  }
  return {};
}

}  // namespace

bool IsCpuProfile(std::string_view text) {
  return HasJsonKey(text, "functionName") &&
         (HasJsonKey(text, "nodes") || HasJsonKey(text, "head"));
}

Result<> ReadCpuProfile(std::string_view text, Importer& importer) {
  ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(text, importer));
  // The inspector's Profiler.stop wraps it.
  const Json profile = document.root()["profile"] ? document.root()["profile"] : document.root();
  CallNodes nodes(importer);
  if (profile["nodes"].is_array()) {
    nodes.ReadList(profile["nodes"].Items());
  } else if (profile["head"]["functionName"]) {
    nodes.ReadTree(profile["head"]);
  } else {
    return Fail(ErrorCode::kBadData,
                "it is a trace or a heap profile of V8, not a .cpuprofile; record with "
                "`node --cpu-prof`");
  }
  return ReadSamples(profile, nodes, importer);
}

}  // namespace pilotlight
