#include "remote/remote_store.h"

#include "formats/compression.h"
#include "net/status.h"
#include "profile/batch_codec.h"
#include "remote/wire.h"

namespace pilotlight {
namespace {

// Only an answer in our own words says anything about the request. Any other is a proxy's, or comes
// from a server of another kind.
Error ErrorOf(const net::Response& response, const net::Url& url) {
  const ErrorCode code = net::ErrorCodeOf(response.status);
  if (net::MediaType(response.headers) == wire::kMediaType) {
    const Error error{code, response.body};
    const bool about_request = code == ErrorCode::kUsage || code == ErrorCode::kNotFound;
    return about_request ? error : error.While(url.ToString());
  }
  if (code == ErrorCode::kTooLarge) {
    return {code, fmt::format("{} answered with status 413; let its proxy take larger bodies",
                              url.ToString())};
  }
  const bool transient = code == ErrorCode::kUnavailable;
  return {transient ? code : ErrorCode::kFailed,
          fmt::format("{} answered with status {}; {}", url.ToString(), response.status,
                      transient ? "try again later" : "check that it is a Pilotlight server")};
}

Result<std::string> Exchange(const net::Client& client, const net::Request& request) {
  auto response = client.Send(request);
  if (!response) {
    const Error& error = response.error();
    if (error.code == ErrorCode::kDenied) {
      return Fail(error.Advise("name its issuer with --ca-file or PILOTLIGHT_CA_FILE"));
    }
    return Fail(error.Advise("check the URL, and that the server is running"));
  }
  if (response->status != 200 || net::MediaType(response->headers) != wire::kMediaType) {
    return Fail(ErrorOf(*response, client.url()));
  }
  if (!response->headers.Has("content-encoding")) return std::move(response->body);
  return Expand(response->body, kDecodeMemoryLimit);
}

Result<std::string> Ask(const net::Client& client, std::string_view path,
                        const wire::Question& question) {
  return Exchange(client, {.path = std::string(path),
                           .query = question.ToParameters(),
                           .headers = {{"accept-encoding", "gzip"}},
                           .cancel = question.query.cancel});
}

}  // namespace

Result<std::unique_ptr<RemoteStore>> RemoteStore::Open(std::string_view url,
                                                       net::ClientOptions options) {
  ASSIGN_OR_RETURN(net::Url parsed, net::Url::Parse(url));
  parsed.query = {};  // An address copied from the browser has the page's state there.
  ASSIGN_OR_RETURN(net::Client client, net::Client::Create(std::move(parsed), std::move(options)));
  return std::make_unique<RemoteStore>(std::move(client));
}

Result<> RemoteStore::Post(const Payload& payload, std::stop_token cancel) {
  const net::Request request{
      .method = "POST",
      .path = std::string(payload.holds_names ? wire::kNamesPath : wire::kBatchesPath),
      .headers = {{"content-type", std::string(wire::kMediaType)},
                  {"content-encoding", "gzip"},
                  {"idempotency-key", payload.key}},
      .body = payload.bytes,
      .cancel = std::move(cancel)};
  RETURN_IF_ERROR(Exchange(client_, request));
  return {};
}

Result<Catalog> RemoteStore::Describe(const Query& query, bool with_labels) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   Ask(client_, wire::kDescribePath, {.query = query, .with_labels = with_labels}));
  return DecodeCatalog(bytes);
}

Result<Profile> RemoteStore::Totals(const Query& query, const Split& split) {
  ASSIGN_OR_RETURN(const std::string bytes, Ask(client_, wire::kTotalsPath, {query, split}));
  return DecodeProfile(bytes);
}

Result<Profile> RemoteStore::Merge(const Query& query, const Split& split) {
  ASSIGN_OR_RETURN(const std::string bytes, Ask(client_, wire::kMergePath, {query, split}));
  return DecodeProfile(bytes);
}

Result<Batch> RemoteStore::Samples(const Query& query, std::size_t limit) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   Ask(client_, wire::kSamplesPath, {.query = query, .limit = limit}));
  return DecodeBatch(bytes);
}

}  // namespace pilotlight
