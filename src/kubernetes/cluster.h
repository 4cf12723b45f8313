#pragma once

#include <optional>
#include <string>

#include "net/client.h"

namespace pilotlight::kubernetes {

// How to reach the API server, and which node this is.
struct Cluster {
  net::Url url;
  net::ClientOptions client;
  std::string node;
  bool is_in_pod = false;
};

// From a kubeconfig file if one is given, or else from the service account of the pod that we are
// in. Nothing outside Kubernetes. Both may be empty.
Result<std::optional<Cluster>> FindCluster(const std::string& kubeconfig, std::string node);

}  // namespace pilotlight::kubernetes
