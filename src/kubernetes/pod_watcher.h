#pragma once

#include <thread>

#include "kubernetes/pod_index.h"
#include "net/client.h"

namespace pilotlight::kubernetes {

// Keeps an index up to date with one node's pods, on a thread of its own, whatever the API server
// does. The index must outlive it.
class PodWatcher {
 public:
  // The client's timeout bounds one watch.
  static constexpr Duration kTimeout = 6min;

  PodWatcher(net::Client server, std::string node, PodIndex& index);

 private:
  void Run(const std::stop_token& stop);
  net::Request RequestFor(net::Fields query, const std::stop_token& stop) const;
  Result<> List(const std::stop_token& stop);
  Result<> Watch(const std::stop_token& stop);
  Result<> Apply(std::string_view line);

  const net::Client server_;
  const std::string node_;
  PodIndex& index_;
  std::string resource_version_;  // Empty if the pods must be listed.
  std::jthread thread_;
};

}  // namespace pilotlight::kubernetes
