#include "daemon/frontend.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>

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

// Empty if one is no regular file, since a pipe cannot be read again.
std::string StatesOf(const std::vector<std::string>& files) {
  std::string states;
  for (const std::string& file : files) {
    struct stat status{};
    if (stat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return "";
    states += fmt::format("{} {} {}.{};", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec);
  }
  return states;
}

}  // namespace

void Frontend::WatchFiles(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!never.wait_for(lock, stop, 2s, [&] { return stop.stop_requested(); })) {
    const std::string states = StatesOf(options_.files);
    if (states.empty() || std::exchange(file_states_, states) == states) continue;
    if (const Result<> reloaded = Reload(); !reloaded) {
      LogWarning("keeping the old tokens and certificate: {}", reloaded.error().message);
    }
  }
}

Result<> Frontend::Reload() {
  ASSIGN_OR_RETURN(FrontendOptions fresh, options_.reload());
  if (!fresh.http.certificate.empty()) RETURN_IF_ERROR(server_->UseCertificate(fresh.http));
  fresh.access.readers = options_.access.readers;
  fresh.access.loopback_only = options_.access.loopback_only;
  fresh.access.hosts = options_.access.hosts;
  if (application_) application_->SetPolicy(std::move(fresh.access));
  LogInfo("read the tokens and certificate anew");
  return {};
}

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
  file_states_ = StatesOf(options.files);
  options_ = std::move(options);
  server_ = *std::move(server);
  return {};
}

void Frontend::Start(Backend backend) {
  options_.access.readers.push_back(geteuid());
  backend.source_root = options_.source_root;
  backend.multi_tenant = options_.access.multi_tenant;
  server_->Start(application_.emplace(AllRoutes(backend), options_.access, backend.metrics));
  if (!file_states_.empty()) reloader_ = std::jthread(std::bind_front(&Frontend::WatchFiles, this));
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
