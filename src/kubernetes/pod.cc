#include "kubernetes/pod.h"

#include <re2/re2.h>
#include <simdjson.h>

#include <cmath>

#include "base/text.h"
#include "kubernetes/quantity.h"

namespace pilotlight::kubernetes {
namespace {

using Node = simdjson::simdjson_result<simdjson::dom::element>;

std::string TextOf(const Node& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

std::vector<Node> ItemsOf(const Node& value) {
  std::vector<Node> items;
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    items.reserve(array.size());
    for (simdjson::dom::element item : array) items.emplace_back(simdjson::dom::element(item));
  }
  return items;
}

std::string FirstOf(std::initializer_list<std::string> choices) {
  for (const std::string& choice : choices) {
    if (!choice.empty()) return choice;
  }
  return "";
}

// Deployments and CronJobs are told from the names that they give, which spares the right to read
// ReplicaSets and Jobs.
std::string WorkloadOf(const Node& metadata) {
  static const RE2 scheduled_minute(R"(-\d{8}$)");
  for (const Node& owner : ItemsOf(metadata["ownerReferences"])) {
    const std::string kind = TextOf(owner["kind"]);
    bool is_controller = false;
    if (owner["controller"].get(is_controller) != simdjson::SUCCESS || !is_controller ||
        kind == "Node") {
      continue;
    }
    std::string name = TextOf(owner["name"]);
    const std::string hash =
        "-" + FirstOf({TextOf(metadata["labels"]["pod-template-hash"]),
                       TextOf(metadata["labels"]["rollouts-pod-template-hash"])});
    if (kind == "ReplicaSet" && name.ends_with(hash)) name.resize(name.size() - hash.size());
    if (kind == "Job") RE2::Replace(&name, scheduled_minute, "");
    return name;
  }
  return TextOf(metadata["name"]);
}

// The tag, the digest, or "TAG@DIGEST". A colon before the last slash is a registry's port.
std::string VersionOf(std::string_view image) {
  const std::string_view name = BaseName(image);
  const std::size_t end = name.find_first_of(":@");
  return end == std::string_view::npos ? "" : std::string(name.substr(end + 1));
}

void AddContainers(const Node& specs, const Node& statuses, std::vector<Container>& containers) {
  for (const Node& status : ItemsOf(statuses)) {
    const std::string name = TextOf(status["name"]);
    std::string image;  // The status has the runtime's spelling of it, or any other tag of it.
    for (const Node& spec : ItemsOf(specs)) {
      if (TextOf(spec["name"]) == name) image = TextOf(spec["image"]);
    }
    for (const std::string& id : {TextOf(status["containerID"]),
                                  TextOf(status["lastState"]["terminated"]["containerID"])}) {
      if (!id.empty())
        containers.push_back({std::string(BaseName(id)), name, image, VersionOf(image)});
    }
  }
}

// As the scheduler counts. Init containers run one by one, each beside the sidecars before it.
double RequestOf(const Node& spec, const char* resource) {
  const auto request_of = [resource](const Node& owner) {
    return ParseQuantity(TextOf(owner["resources"]["requests"][resource]));
  };
  double running = 0;
  double starting = 0;
  for (const Node& container : ItemsOf(spec["initContainers"])) {
    starting = std::max(starting, running + request_of(container));
    if (TextOf(container["restartPolicy"]) == "Always") running += request_of(container);
  }
  for (const Node& container : ItemsOf(spec["containers"])) running += request_of(container);
  const double whole = request_of(spec) > 0 ? request_of(spec) : std::max(running, starting);
  return whole + ParseQuantity(TextOf(spec["overhead"][resource]));
}

// The service and its version are as OpenTelemetry's conventions for Kubernetes have them.
Pod ReadPod(const Node& object) {
  const Node metadata = object["metadata"];
  const auto label = [&](const char* name) { return TextOf(metadata["labels"][name]); };
  const auto annotation = [&](const char* name) { return TextOf(metadata["annotations"][name]); };
  const std::string phase = TextOf(object["status"]["phase"]);
  // A static pod runs under another id than the server gives its mirror.
  Pod pod{.uid = FirstOf({annotation("kubernetes.io/config.mirror"), TextOf(metadata["uid"])}),
          .name = TextOf(metadata["name"]),
          .name_space = TextOf(metadata["namespace"]),
          .workload = WorkloadOf(metadata),
          .version = FirstOf({annotation("resource.opentelemetry.io/service.version"),
                              label("app.kubernetes.io/version")}),
          .opted_out = annotation("pilotlight/profile") == "false",
          .has_finished = phase == "Succeeded" || phase == "Failed",
          .requests = {std::llround(1000 * RequestOf(object["spec"], "cpu")),
                       std::llround(RequestOf(object["spec"], "memory"))}};
  pod.service =
      FirstOf({annotation("resource.opentelemetry.io/service.name"),
               label("app.kubernetes.io/instance"), label("app.kubernetes.io/name"), pod.workload});
  for (const auto& [specs, statuses] :
       {std::pair("containers", "containerStatuses"),
        std::pair("initContainers", "initContainerStatuses"),
        std::pair("ephemeralContainers", "ephemeralContainerStatuses")}) {
    AddContainers(object["spec"][specs], object["status"][statuses], pod.containers);
  }
  return pod;
}

}  // namespace

Result<PodPage> ParsePodPage(const std::string& json) {
  simdjson::dom::parser parser;
  const Node list = parser.parse(json);
  if (TextOf(list["kind"]) != "PodList") {
    return Fail(ErrorCode::kBadData, "the answer is no list of pods; check the server's address");
  }
  PodPage page{.resource_version = TextOf(list["metadata"]["resourceVersion"]),
               .next = TextOf(list["metadata"]["continue"])};
  std::ranges::transform(ItemsOf(list["items"]), std::back_inserter(page.pods), ReadPod);
  return page;
}

Result<PodEvent> ParsePodEvent(std::string_view json) {
  simdjson::dom::parser parser;
  const Node event = parser.parse(json.data(), json.size());
  const std::string type = TextOf(event["type"]);
  if (type.empty()) return Fail(ErrorCode::kBadData, "the watch sent something that is no event");
  using enum PodEvent::Kind;
  if (type == "ERROR") return PodEvent{kError};
  const std::string version = TextOf(event["object"]["metadata"]["resourceVersion"]);
  if (type == "BOOKMARK") return PodEvent{kBookmark, {}, version};
  return PodEvent{type == "DELETED" ? kDeleted : kChanged, ReadPod(event["object"]), version};
}

}  // namespace pilotlight::kubernetes
