#include "kubernetes/pod_labeler.h"

#include "base/log.h"
#include "kubernetes/pod_requests.h"
#include "profile/batch_codec.h"
#include "profile/labels.h"
#include "profile/pod_mark.h"
#include "profile/service_id.h"
#include "profile/translator.h"

namespace pilotlight::kubernetes {
namespace {

constexpr std::size_t kMaxWaitingBytes = 8 << 20;

}  // namespace

PodLabeler::~PodLabeler() {
  if (const Result<> sent = Flush(/*may_wait=*/false); !sent) {
    LogWarning("the last samples are lost: {}", sent.error().message);
  }
}

Result<> PodLabeler::Send(std::string_view message) {
  if (!IsEncodedNames(message)) {
    ASSIGN_OR_RETURN(Batch batch, DecodeBatch(message));
    // The wait for a container begins now, and not once the batch is the first.
    if (!Awaits(batch) && waiting_.empty()) return Pass(std::move(batch));
  }
  waiting_bytes_ += waiting_.emplace_back(message).size();
  return Flush(/*may_wait=*/true);
}

Result<> PodLabeler::Pass(Batch batch) {
  if (options_.adds_requests) AddRequests(pods_, batch);
  Label(batch);
  return next_.Write(batch);
}

Result<> PodLabeler::Flush(bool may_wait) {
  Result<> outcome;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Result<> sent;
    if (IsEncodedNames(waiting_.front())) {
      sent = Deliver(waiting_.front(), next_);
    } else if (Result<Batch> batch = DecodeBatch(waiting_.front()); !batch) {
      sent = Fail(batch.error());
    } else {
      if (may_wait && waiting_bytes_ < kMaxWaitingBytes && Awaits(*batch)) break;
      sent = Pass(*std::move(batch));
    }
    if (!sent) outcome = sent;
    waiting_bytes_ -= waiting_.front().size();
  }
  return outcome;
}

bool PodLabeler::Awaits(const Batch& batch) {
  const Instant now = Monotonic::now();
  bool awaits = false;
  for (std::uint32_t set = 0; set < batch.dictionary.label_set_count(); ++set) {
    const auto label = [&](auto name) {
      return batch.dictionary.LabelValue(LabelSetId{set}, name);
    };
    if (label(pod_mark::kUid).empty() || label(labels::kExe) == kSandboxExe) continue;
    const auto match = pods_.Find(label(labels::kContainer), label(pod_mark::kUid));
    if (match && (match->container || match->pod.opted_out)) continue;
    Unknown& unknown =
        unknown_.try_emplace(std::string(label(labels::kContainer)), now).first->second;
    unknown.last_seen = now;
    awaits |= now - unknown.first_seen < options_.patience;
  }
  std::erase_if(unknown_, [now](const auto& each) { return now - each.second.last_seen > 10min; });
  return awaits;
}

std::optional<LabelSetId> PodLabeler::WithPod(Dictionary& dictionary, LabelSetId set) const {
  const auto label = [&](std::string_view name) { return dictionary.LabelValue(set, name); };
  std::vector<LabelText> added{{pod_mark::kUid, ""}, {pod_mark::kNamed, ""}};
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty() && !options_.fixed.contains(name)) added.push_back({name, value});
  };
  add("node", options_.node);
  // A pod's host name is its own, and changes with every restart of the agent.
  add(labels::kHost, options_.node);
  const bool is_contained = !label(labels::kContainer).empty() || !label(pod_mark::kUid).empty();
  const auto match =
      is_contained ? pods_.Find(label(labels::kContainer), label(pod_mark::kUid)) : std::nullopt;
  if (!match) return dictionary.AddLabels(added, set);
  const auto& [pod, container] = *match;
  if (pod.opted_out) return std::nullopt;
  add(labels::kNamespace, pod.name_space);
  add(labels::kPod, pod.name);
  add("workload", pod.workload);
  if (container) {
    add("container_name", container->name);
    add("image", container->image);
  }
  if (label(labels::kExe) != kSandboxExe || container) {
    if (label(pod_mark::kNamed).empty()) add(labels::kService, pod.service);
    if (label(labels::kVersion).empty()) {
      add(labels::kVersion, pod.version.empty() && container ? container->version : pod.version);
    }
  }
  return dictionary.AddLabels(added, set);
}

// The dictionary is made anew, so that no name from a pod that opted out is left in it.
void PodLabeler::Label(Batch& batch) const {
  Dictionary kept;
  Translator translate(batch.dictionary, kept);
  std::map<LabelSetId, std::optional<LabelSetId>> labelled;
  std::vector<Sample> samples;
  for (Sample sample : batch.samples) {
    const auto [entry, is_new] = labelled.try_emplace(sample.labels);
    if (is_new) entry->second = WithPod(batch.dictionary, sample.labels);
    if (entry->second) {
      sample.labels = *entry->second;
      samples.push_back(sample);
    }
  }
  for (Sample& sample : samples) {
    sample.stack = translate(sample.stack);
    sample.labels = translate(sample.labels);
  }
  batch.samples = std::move(samples);
  batch.dictionary = std::move(kept);
}

}  // namespace pilotlight::kubernetes
