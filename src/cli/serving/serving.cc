#include "cli/serving/serving.h"

#include <unistd.h>

#include <csignal>
#include <optional>

#include "base/log.h"
#include "base/users.h"
#include "cli/directories.h"
#include "cli/serving/allocator.h"
#include "cli/serving/server_flags.h"
#include "cli/serving/store_flags.h"
#include "profile/overlap_source.h"
#include "profile/wall_source.h"
#include "server/all_routes.h"
#include "server/application.h"

namespace pilotlight {
namespace {

sigset_t StopSignalSet() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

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

// Each member may refer to those before it.
struct Serving::State {
  ServerFlags server_flags;
  StoreFlags store_flags;
  AccessPolicy policy;
  Metrics metrics;
  std::jthread trimmer;
  std::shared_ptr<Store> store;
  std::optional<MeteredSink> sink;
  std::unique_ptr<Source> source;
  std::optional<Application> application;
  std::unique_ptr<net::Server> server;
};

Serving::Serving() : state_(std::make_unique<State>()) {}
Serving::~Serving() = default;

void Serving::DeclareServerFlags(Flags& flags) { state_->server_flags.Declare(flags); }
void Serving::DeclareStoreFlags(Flags& flags) { state_->store_flags.Declare(flags); }

Result<> Serving::Bind() {
  const ServerFlags& flags = state_->server_flags;
  ASSIGN_OR_RETURN(AccessPolicy policy, flags.LoadPolicy());
  ASSIGN_OR_RETURN(const net::ServerOptions options, flags.LoadOptions());
  auto server = net::Server::Bind(options);
  if (!server) return Fail(AdviseOnPort(server.error()));

  const net::Url& url = (*server)->url();
  policy.loopback_only = url.endpoint.IsLoopback();
  if (!policy.loopback_only && !policy.has_token() && !policy.no_auth) {
    return Fail(ErrorCode::kUsage,
                "listening on {} would let other machines in; set a token with --token-file or "
                "PILOTLIGHT_TOKEN, or give --no-auth",
                flags.listen.ToString());
  }
  if (policy.no_auth && !policy.token.empty()) {
    LogWarning("--no-auth has no effect, since a token is set");
  }
  if (!policy.loopback_only) policy.hosts.push_back(url.endpoint.host);
  policy.readers = {0, SudoUser().value_or(0)};
  state_->policy = std::move(policy);
  state_->server = *std::move(server);
  return {};
}

Result<> Serving::OpenStore() {
  state_->trimmer = LimitAllocatorSlack();
  ASSIGN_OR_RETURN(state_->store, state_->store_flags.Open());
  state_->sink.emplace(*state_->store, state_->metrics);
  return {};
}

std::string Serving::DataDirectoryAfterSudo() const {
  if (!state_->store_flags.data.empty()) return state_->store_flags.data;
  if (const auto user = SudoUser()) return DataDirectoryOf(*user);
  return DefaultDataDirectory().value_or("");
}

Sink& Serving::sink() { return *state_->sink; }

void Serving::Start() {
  state_->source = WithWallTime(WithoutDoubleCounting(state_->store));
  Start(*state_->source, "");
}

void Serving::Start(Source& source, std::string title) {
  State& state = *state_;
  state.policy.readers.push_back(geteuid());
  const Backend backend{
      .source = source,
      .sink = state.sink ? &*state.sink : nullptr,
      .metrics = state.metrics,
      .title = std::move(title),
      .source_root = state.server_flags.source_root,
      .health = [&state] { return state.store ? state.store->Health() : Result<>(); }};
  state.application.emplace(AllRoutes(backend), state.policy, state.metrics);
  state.server->Start(*state.application);
  LogInfo("listening on {}", state.server->url().ToString());
}

void Serving::Stop() {
  state_->server.reset();
  state_->application.reset();
  state_->source.reset();
  state_->sink.reset();
  state_->store.reset();
}

StopSignals::StopSignals() {
  const sigset_t signals = StopSignalSet();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more is no reason to stop.
}

void StopSignals::Wait() {
  const sigset_t signals = StopSignalSet();
  int received = 0;
  sigwait(&signals, &received);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace pilotlight
