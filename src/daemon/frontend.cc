#include "daemon/frontend.h"

#include <unistd.h>

#include <cerrno>

#include "base/log.h"
#include "base/users.h"
#include "daemon/process.h"

namespace pilotlight {
namespace {

Error AdviseOnPort(const Error& error) {
  switch (error.system_error) {
    case 0:
      return error;
    case EADDRINUSE:
      return error.Advise("stop what uses the port, or choose another with --listen");
    case EACCES:
      return error.Advise("choose a port from 1024 up with --listen");
    default:
      return error.Advise("give --listen an address of this machine");
  }
}

}  // namespace

Result<> Frontend::Bind(FrontendOptions options) {
  auto server = net::Server::Bind(options.http);
  if (!server) return Fail(AdviseOnPort(server.error()));

  AccessPolicy& access = options.access;
  const net::Endpoint& endpoint = (*server)->url().endpoint;
  access.loopback_only = endpoint.IsLoopback();
  if (!access.loopback_only && !access.has_token() && !access.no_auth) {
    return Fail(ErrorCode::kUsage,
                "listening on {} would let other machines in; set a token with --token-file or "
                "PILOTLIGHT_TOKEN, or give --no-auth",
                options.http.endpoint.ToString());
  }
  if (access.no_auth && !access.token.empty()) {
    LogWarning("--no-auth has no effect, since a token is set");
  }
  if (!access.loopback_only) access.hosts.push_back(endpoint.host);
  access.readers = {0, SudoUser().value_or(0)};
  options_ = std::move(options);
  server_ = *std::move(server);
  return {};
}

void Frontend::Start(Backend backend) {
  options_.access.readers.push_back(geteuid());
  backend.source_root = options_.source_root;
  server_->Start(application_.emplace(AllRoutes(backend), options_.access, backend.metrics));
  LogInfo("listening on {}", server_->url().ToString());
}

Result<> Frontend::RunUntilStopped(Backend backend) {
  ASSIGN_OR_RETURN(const UniqueFd signals, CatchStopSignals());
  Start(std::move(backend));
  AwaitStopSignal(signals.get());
  Stop();
  return {};
}

}  // namespace pilotlight
