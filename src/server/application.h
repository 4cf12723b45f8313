#pragma once

#include <atomic>

#include "net/server.h"
#include "server/access.h"
#include "server/limiter.h"
#include "server/metrics.h"
#include "server/router.h"

namespace pilotlight {

// Takes each request through the access rules to its route, and finishes the answer.
class Application final : public net::Service {
 public:
  // `metrics` must outlive it.
  Application(Router router, AccessPolicy policy, Metrics& metrics);

  void SetPolicy(AccessPolicy policy) {
    policy_ = std::make_shared<const AccessPolicy>(std::move(policy));
  }

  std::optional<net::Response> CheckHead(const net::Request& head) override;
  net::Response Handle(net::Request request) override;
  net::Response Refuse(const net::Request& head, const Error& error) override;

 private:
  Result<net::Response> Run(const Route& route, net::Request& request);
  net::Response Refuse(const net::Request& head, net::Status status, std::string_view message);
  void LogFault(const std::string& message);
  void Count(const net::Request& request, int status, Duration taken = {});

  const Router router_;
  std::atomic<std::shared_ptr<const AccessPolicy>> policy_;
  std::atomic_flag warned_of_tenants_;
  Metrics& metrics_;
  ConcurrencyLimiter readers_;
  std::mutex log_mutex_;
  std::map<std::string, std::chrono::steady_clock::time_point> logged_;
};

}  // namespace pilotlight
