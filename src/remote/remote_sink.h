#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/client.h"
#include "profile/sink_socket.h"
#include "remote/payload.h"

namespace pilotlight {

// Another Pilotlight server. A failed Write may have been stored all the same, if only the answer
// was lost; a batch with an id can safely be sent again.
class RemoteSink final : public EncodingSink {
 public:
  // Connects to nothing yet.
  static Result<std::unique_ptr<RemoteSink>> Open(std::string_view url, net::ClientOptions options);
  explicit RemoteSink(net::Client client) : client_(std::move(client)) {}

  // kUsage and kBadData come only from the server itself, and kTooLarge from a proxy too.
  Result<> Post(const Payload& payload, std::stop_token cancel = {});
  const net::Url& url() const { return client_.url(); }

 private:
  Result<> Send(std::string_view message) override { return Post(Payload::Of(message)); }

  net::Client client_;
};

}  // namespace pilotlight
