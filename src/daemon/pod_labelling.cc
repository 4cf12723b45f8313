#include "daemon/pod_labelling.h"

#include <fcntl.h>
#include <sched.h>

#include "base/file.h"
#include "kubernetes/pod_labeler.h"
#include "kubernetes/pod_watcher.h"

namespace pilotlight {
namespace {

using namespace kubernetes;

class PodLabelling final : public SinkService {
 public:
  PodLabelling(const Cluster& cluster, PodLabeler::Options options, SinkService& next)
      : cluster_(cluster), options_(std::move(options)), next_(next) {}

  Result<> Prepare() override {
    net::ClientOptions client = cluster_.client;
    client.timeout = PodWatcher::kTimeout;
    client.max_response_bytes = 128 << 20;
    ASSIGN_OR_RETURN(server_, net::Client::Create(cluster_.url, std::move(client)));
    return next_.Prepare();
  }

  Result<Sink*> Open() override { return next_.Open(); }

  std::unique_ptr<EncodingSink> MakeFilter(Sink& next) override {
    if (server_) watcher_.emplace(*std::move(server_), cluster_.node, pods_);
    return std::make_unique<PodLabeler>(pods_, options_, next);
  }

  void Start() override { next_.Start(); }

  void Stop() override {
    watcher_.reset();
    next_.Stop();
  }

 private:
  const Cluster& cluster_;
  PodLabeler::Options options_;
  SinkService& next_;
  std::optional<net::Client> server_;
  PodIndex pods_;
  std::optional<PodWatcher> watcher_;
};

}  // namespace

Result<> SuperviseOnNode(const std::optional<Cluster>& cluster,
                         std::optional<CaptureOptions> capture, SinkService& service) {
  if (!cluster || !capture) return Supervise(std::move(capture), service);
  // From a pod's own namespace, other pods' cgroups have only relative paths, and no limits.
  if (const auto nodes = OpenFile("/proc/1/ns/cgroup", O_RDONLY); nodes && cluster->is_in_pod) {
    setns(nodes->get(), CLONE_NEWCGROUP);
  }
  capture->marks_pods = true;
  // A pod that is not profiled would seem to use nothing of its requests.
  PodLabeler::Options options{.node = cluster->node,
                              .adds_requests = capture->target.kind == Target::Kind::kAll};
  for (const auto& [name, value] : capture->labels) options.fixed.insert(name);
  PodLabelling labelling(*cluster, std::move(options), service);
  return Supervise(std::move(capture), labelling);
}

}  // namespace pilotlight
