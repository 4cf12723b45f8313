#include "kubernetes/pod_requests.h"

#include <algorithm>

#include "profile/capture_id.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/pod_mark.h"
#include "profile/requests.h"

namespace pilotlight::kubernetes {
namespace {

// By pod, the name that its processes have declared. It is empty where one goes by the pod's.
std::map<std::string, std::string> DeclaredNames(const Dictionary& dictionary) {
  std::map<std::string, std::string> names;
  for (std::uint32_t set = 0; set < dictionary.label_set_count(); ++set) {
    const auto label = [&](auto name) { return dictionary.LabelValue(LabelSetId{set}, name); };
    if (label(pod_mark::kUid).empty() || label(labels::kExe) == kSandboxExe) continue;
    const std::string name(label(pod_mark::kNamed).empty() ? "" : label(labels::kService));
    std::string& least = names.try_emplace(std::string(label(pod_mark::kUid)), name).first->second;
    least = std::min(least, name);
  }
  return names;
}

}  // namespace

void AddRequests(const PodIndex& pods, Batch& batch) {
  const auto machine = std::ranges::find_if(batch.samples, [&](const Sample& sample) {
    return batch.types[sample.type].name == measures::kMachineTime;
  });
  if (machine == batch.samples.end()) return;  // It holds only a count of lost samples.
  const LabelSetId own = batch.dictionary.AddLabels({{labels::kCapture, ""}}, machine->labels);
  std::map<std::string, std::string> declared = DeclaredNames(batch.dictionary);
  for (const auto& [uid, requests, held] : pods.RequestsDuring(batch.range)) {
    const std::string& name = declared[uid];
    const LabelSetId set = batch.dictionary.AddLabels({{pod_mark::kUid, uid},
                                                       {pod_mark::kNamed, name.empty() ? "" : "1"},
                                                       {labels::kService, name}},
                                                      own);
    for (const auto& [type, amount] : {std::pair(measures::kCpuRequest, requests.millicores),
                                       std::pair(measures::kMemoryRequest, requests.bytes)}) {
      if (amount == 0) continue;
      batch.samples.push_back({.time = held.from,
                               .span = held.length(),
                               .type = batch.AddType(*KnownType(type)),
                               .labels = set,
                               .value = Value::Exact(amount)});
    }
  }
}

}  // namespace pilotlight::kubernetes
