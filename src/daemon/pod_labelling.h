#pragma once

#include <memory>
#include <optional>

#include "capture/options.h"
#include "daemon/supervisor.h"
#include "kubernetes/cluster.h"

namespace pilotlight {

// As Supervise. In a cluster, what is captured gets its pods' labels on the way to `service`.
Result<> SuperviseOnNode(const std::optional<kubernetes::Cluster>& cluster,
                         std::optional<CaptureOptions> capture, SinkService& service);

}  // namespace pilotlight
