#include "kubernetes/pod_watcher.h"

#include <algorithm>
#include <condition_variable>
#include <random>

#include "base/log.h"

namespace pilotlight::kubernetes {
namespace {

Result<> CheckStatus(const net::Response& response) {
  if (response.status == 200) return {};
  const char* remedy = response.status == 401   ? "; it does not take the token or certificate"
                       : response.status == 403 ? "; let this account list and watch pods"
                                                : "";
  return Fail("the API server answered with status {}{}", response.status, remedy);
}

}  // namespace

PodWatcher::PodWatcher(net::Client server, std::string node, PodIndex& index)
    : server_(std::move(server)),
      node_(std::move(node)),
      index_(index),
      thread_(std::bind_front(&PodWatcher::Run, this)) {}

void PodWatcher::Run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  std::minstd_rand random(static_cast<std::uint32_t>(ToNanos(Now())));
  std::string complaint;
  for (Duration pause = 1s; !stop.stop_requested();) {
    Result<> outcome = resource_version_.empty() ? List(stop) : Result<>();
    if (outcome) {
      if (!std::exchange(complaint, "").empty()) LogInfo("the node's pods are known again");
      const Instant start = Monotonic::now();
      outcome = Watch(stop);
      if (Monotonic::now() - start > 10s) pause = 1s;
    }
    if (!outcome && !stop.stop_requested()) {
      resource_version_.clear();
      if (std::exchange(complaint, outcome.error().message) != outcome.error().message) {
        LogWarning("cannot follow the node's pods, so new ones lack their labels: {}", complaint);
      }
    }
    // After a restart of the server, every node's agent comes back.
    never.wait_for(lock, stop, pause * (50 + random() % 50) / 100, [] { return false; });
    pause = std::min<Duration>(2 * pause, 16s);
  }
}

net::Request PodWatcher::RequestFor(net::Fields query, const std::stop_token& stop) const {
  query.Add("fieldSelector", "spec.nodeName=" + node_);
  return {.path = "/api/v1/pods",
          .query = std::move(query),
          .headers = {{"accept", "application/json"}},
          .cancel = stop};
}

Result<> PodWatcher::List(const std::stop_token& stop) {
  std::vector<Pod> pods;
  for (std::string next;;) {
    // Small pages bound our memory. The server ends a list that takes longer than it is told.
    net::Fields query{{"limit", "50"}, {"timeout", "30s"}};
    if (!next.empty()) query.Add("continue", next);
    ASSIGN_OR_RETURN(const net::Response answer, server_.Send(RequestFor(std::move(query), stop)));
    RETURN_IF_ERROR(CheckStatus(answer));
    ASSIGN_OR_RETURN(PodPage page, ParsePodPage(answer.body));
    std::ranges::move(page.pods, std::back_inserter(pods));
    next = std::move(page.next);
    if (!next.empty()) continue;
    index_.Replace(std::move(pods));
    resource_version_ = std::move(page.resource_version);
    return {};
  }
}

Result<> PodWatcher::Watch(const std::stop_token& stop) {
  const net::Request request = RequestFor({{"watch", "true"},
                                           {"resourceVersion", resource_version_},
                                           {"allowWatchBookmarks", "true"},
                                           {"timeoutSeconds", "300"}},
                                          stop);
  ASSIGN_OR_RETURN(const net::Response answer,
                   server_.ReadLines(request, std::bind_front(&PodWatcher::Apply, this)));
  constexpr int kExpired = 410;
  if (answer.status != kExpired) return CheckStatus(answer);
  resource_version_.clear();
  return {};
}

Result<> PodWatcher::Apply(std::string_view line) {
  ASSIGN_OR_RETURN(PodEvent event, ParsePodEvent(line));
  // An error, such as a version that has expired, has none. The server then ends the watch.
  resource_version_ = std::move(event.resource_version);
  const bool is_deleted = event.kind == PodEvent::Kind::kDeleted;
  if (is_deleted || event.kind == PodEvent::Kind::kChanged) {
    index_.Put(std::move(event.pod), is_deleted);
  }
  return {};
}

}  // namespace pilotlight::kubernetes
