#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "net/server.h"
#include "server/access.h"
#include "server/all_routes.h"
#include "server/application.h"

namespace pilotlight {

struct FrontendOptions {
  net::ServerOptions http;
  AccessPolicy access;  // Bind adds what follows from the address and the user.
  std::string source_root;
  // When one of these files changes, the tokens and the certificate are taken from `reload`.
  std::vector<std::string> files;
  std::function<Result<FrontendOptions>()> reload;
};

// The HTTP side of `up`, `serve` and `view`: a port, and who may use it.
class Frontend {
 public:
  // Takes the port. It starts no thread, so the process may still change its user.
  Result<> Bind(FrontendOptions options);
  // Answers from `backend`, whose referents must live until Stop, and prints "listening on URL".
  void Start(Backend backend);
  // Finishes the requests under way. The destructor does too.
  void Stop() {
    reloader_ = {};
    server_.reset();
  }

  // For `view`: starts, and stops at SIGINT or SIGTERM. Call it before any thread starts.
  Result<> RunUntilStopped(Backend backend);

 private:
  void WatchFiles(const std::stop_token& stop);
  Result<> Reload();

  FrontendOptions options_;
  std::string file_states_;
  std::optional<Application> application_;
  std::unique_ptr<net::Server> server_;
  std::jthread reloader_;
};

}  // namespace pilotlight
