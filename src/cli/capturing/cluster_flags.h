#pragma once

#include <string>

#include "base/flags.h"
#include "kubernetes/cluster.h"

namespace pilotlight {

struct ClusterFlags {
  std::string kubeconfig;
  std::string node;

  void Declare(Flags& flags) {
    flags.Add("--kubeconfig", "FILE",
              "Label samples with their pods, from this cluster (in a pod: its service account)",
              kubeconfig);
    flags.Add("--node-name", "NAME", "This node's (default: $NODE_NAME, else the host's name)",
              node);
  }
  auto Resolve() const { return kubernetes::FindCluster(kubeconfig, node); }
};

}  // namespace pilotlight
