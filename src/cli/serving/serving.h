#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "cli/command.h"
#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// What `up`, `serve` and `view` share: their flags, and the steps to a running server, in the
// order below. Each step fails with one line for the user. No thread starts before OpenStore, so a
// process may fork or change its user until then.
class Serving {
 public:
  Serving();
  ~Serving();

  // --listen, tokens, TLS and the like.
  void DeclareServerFlags(Flags& flags);
  // --data, --retention and the like.
  void DeclareStoreFlags(Flags& flags);

  // Reads the tokens and keys, and takes the port. Call it before giving up privileges.
  Result<> Bind();
  // Creates and locks the data directory. Its default is that of the user who calls this.
  Result<> OpenStore();
  // Where OpenStore will put it once the process has become the user who ran sudo, if one did.
  std::string DataDirectoryAfterSudo() const;
  // The store's; valid from OpenStore until Stop.
  Sink& sink();

  // Serves the store, and prints "listening on URL".
  void Start();
  // Serves `source` instead, for reading only. It must live until Stop.
  void Start(Source& source, std::string title);

  // Finishes the requests under way, and closes the store. The destructor calls it too.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Holds back SIGINT and SIGTERM for Wait. Construct it before any thread starts.
class StopSignals {
 public:
  StopSignals();
  // Returns at the first signal. A second one ends the process at once.
  void Wait();
};

}  // namespace pilotlight
