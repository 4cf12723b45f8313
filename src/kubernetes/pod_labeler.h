#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "kubernetes/pod_index.h"
#include "profile/sink_socket.h"

namespace pilotlight::kubernetes {

// Gives a capture's samples the labels of their pods, and drops those of pods that opt out. A
// container runs before the API server hears of it, so a batch with an unknown one is kept back
// until a later Write. It never blocks for that. An error may be of such an earlier batch, which
// is then lost. Use from one thread.
class PodLabeler final : public EncodingSink {
 public:
  struct Options {
    std::string node;
    std::set<std::string, std::less<>> fixed;  // The labels that the user has set.
    Duration patience = 1min;                  // With each container.
    bool adds_requests = false;                // See pod_requests.h.
  };

  PodLabeler(const PodIndex& pods, Options options, Sink& next)
      : pods_(pods), options_(std::move(options)), next_(next) {}
  // Sends what is kept back, as it is.
  ~PodLabeler() override;

  Result<> Send(std::string_view message) override;

 private:
  struct Unknown {
    Instant first_seen;
    Instant last_seen;
  };

  Result<> Pass(Batch batch);
  Result<> Flush(bool may_wait);
  bool Awaits(const Batch& batch);
  void Label(Batch& batch) const;
  // Nothing if the pod has opted out.
  std::optional<LabelSetId> WithPod(Dictionary& dictionary, LabelSetId set) const;

  const PodIndex& pods_;
  const Options options_;
  Sink& next_;
  std::deque<std::string> waiting_;  // Encoded. Names must not pass the batches that they are for.
  std::size_t waiting_bytes_ = 0;
  std::map<std::string, Unknown, std::less<>> unknown_;  // By container.
};

}  // namespace pilotlight::kubernetes
