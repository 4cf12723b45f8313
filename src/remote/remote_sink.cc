#include "remote/remote_sink.h"

#include "remote/exchange.h"
#include "remote/wire.h"

namespace pilotlight {

Result<std::unique_ptr<RemoteSink>> RemoteSink::Open(std::string_view url,
                                                     net::ClientOptions options) {
  ASSIGN_OR_RETURN(net::Client client, ClientFor(url, std::move(options)));
  return std::make_unique<RemoteSink>(std::move(client));
}

Result<> RemoteSink::Post(const Payload& payload, std::stop_token cancel) {
  const net::Request request{
      .method = "POST",
      .path = std::string(payload.holds_names ? wire::kNamesPath : wire::kBatchesPath),
      .headers = {{"content-type", std::string(wire::kMediaType)},
                  {"content-encoding", "gzip"},
                  {"idempotency-key", payload.key}},
      .body = payload.bytes,
      .cancel = std::move(cancel)};
  RETURN_IF_ERROR(Exchange(client_, request, wire::kMediaType));
  return {};
}

}  // namespace pilotlight
