#include "server/application.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "formats/compression.h"
#include "formats/read.h"
#include "net/grpc.h"
#include "server/content.h"
#include "server/queries.h"

namespace pilotlight {
namespace {

// For every answer that does not set its own. Only the page may run or load anything.
constexpr auto kDefaultHeaders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
    {"x-content-type-options", "nosniff"},
    {"cross-origin-resource-policy", "same-origin"},
    {"referrer-policy", "no-referrer"},
    {"cache-control", "no-store"},
});

net::Response WithDefaultHeaders(net::Response response) {
  for (const auto& [name, value] : kDefaultHeaders) {
    if (!response.headers.Has(name)) response.headers.Add(name, value);
  }
  return response;
}

// Over loopback, compressing takes longer than sending.
void CompressIfWorthwhile(const net::Request& request, net::Response& response) {
  constexpr std::size_t kMinBytes = 4096;
  if (request.peer.local || response.body.size() < kMinBytes || net::IsGrpc(request) ||
      !request.headers.Get("accept-encoding").contains("gzip") ||
      response.headers.Has("content-encoding") || IsCompressed(response.body)) {
    return;
  }
  response.body = Gzip(response.body);
  response.headers.Add("content-encoding", "gzip");
  response.headers.Add("vary", "accept-encoding");
}

}  // namespace

Application::Application(Router router, AccessPolicy policy, Metrics& metrics)
    : router_(std::move(router)),
      policy_(std::make_shared<const AccessPolicy>(std::move(policy))),
      metrics_(metrics),
      readers_(Queries::MaxConcurrent()) {}

std::optional<net::Response> Application::CheckHead(const net::Request& head) {
  const Route* route = router_.Find(head.method, head.path);
  if (const auto refusal =
          policy_.load()->Check(head, route != nullptr ? route->access : Access::kOpen)) {
    return Refuse(head, refusal->status, refusal->message);
  }
  if (route != nullptr) return std::nullopt;

  const std::string methods = router_.MethodsOf(head.path);
  if (methods.empty()) {
    return Refuse(head, net::kNoRoute, fmt::format("this server has no route {}", head.path));
  }
  net::Response response = Refuse(
      head, net::kWrongMethod, fmt::format("{} takes {}, not {}", head.path, methods, head.method));
  response.headers.Add("allow", methods);
  return response;
}

net::Response Application::Handle(net::Request request) {
  const auto start = std::chrono::steady_clock::now();
  Result<net::Response> response;
  const Route& route = *router_.Find(request.method, request.path);
  const std::shared_ptr<const AccessPolicy> policy = policy_;
  // A team's token that was withdrawn since CheckHead must not pass for one without limits.
  if (const auto refusal = policy->teams ? policy->Check(request, route.access) : std::nullopt) {
    return Refuse(request, refusal->status, refusal->message);
  }
  if (!policy->multi_tenant && request.headers.Has(kTenantHeader) &&
      !warned_of_tenants_.test_and_set()) {
    LogWarning(
        "a client sends X-Scope-OrgID, but tenants are kept apart only by serve --multi-tenant");
  }
  try {
    const auto scope = route.access == Access::kOpen ? std::nullopt : policy->ScopeOf(request);
    const std::shared_ptr<const Router> limited = scope ? router_.within(*scope) : nullptr;
    response = Run(limited ? *limited->Find(request.method, request.path) : route, request);
  } catch (const std::exception& problem) {
    // OTLP's and gRPC's clients send again after 503, but not after 500.
    response = Fail(route.access == Access::kWrite ? ErrorCode::kUnavailable : ErrorCode::kFailed,
                    "internal error: {}", problem.what());
  }
  if (!response) return Refuse(request, response.error());
  CompressIfWorthwhile(request, *response);
  Count(request, response->status, std::chrono::steady_clock::now() - start);
  return WithDefaultHeaders(*std::move(response));
}

Result<net::Response> Application::Run(const Route& route, net::Request& request) {
  if (net::IsGrpc(request)) RETURN_IF_ERROR(net::UnframeGrpc(request));
  if (!route.is_query) return route.handler(request);

  ASSIGN_OR_RETURN(const ConcurrencyLimiter::Permit permit, readers_.Acquire(request.cancel));
  ASSIGN_OR_RETURN(auto expanded, ExpandContent(request, ReadLimits::ForServer().expanded_bytes));
  if (expanded) request.body = *std::move(expanded);
  return route.handler(request);
}

net::Response Application::Refuse(const net::Request& head, const Error& error) {
  const net::Status status = net::Status::Of(error.code);
  if (status.http >= 500) LogFault(fmt::format("{}: {}", head.path, error.message));
  return Refuse(head, status, error.message);
}

// A fault that lasts, such as a full disk, fails every request: once a minute says enough.
void Application::LogFault(const std::string& message) {
  const std::scoped_lock lock(log_mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(logged_, [now](const auto& entry) { return now - entry.second > 1min; });
  if (logged_.try_emplace(message, now).second) LogWarning("{}", message);
}

net::Response Application::Refuse(const net::Request& head, net::Status status,
                                  std::string_view message) {
  LogDebug("{} {}: {} {}", head.method, head.path, status.http, message);
  Count(head, status.http);
  if (net::IsGrpc(head)) return net::GrpcError(status, message);
  const Route* route = router_.Find(head.method, head.path);
  net::Response response = route != nullptr && route->format_error
                               ? route->format_error(head, status, message)
                               : net::ErrorResponse(status, message);
  if (status.http == net::kUnauthenticated.http) {
    response.headers.Add("www-authenticate", "Bearer realm=\"Pilotlight\"");
  }
  return WithDefaultHeaders(std::move(response));
}

void Application::Count(const net::Request& request, int status, Duration taken) {
  const bool known = !router_.MethodsOf(request.path).empty();
  metrics_.CountRequest(known ? request.path : "other", status, taken);
}

}  // namespace pilotlight
