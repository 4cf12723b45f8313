#include "remote/exchange.h"

#include <nlohmann/json.hpp>

#include "formats/compression.h"
#include "net/status.h"
#include "remote/wire.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 30;

std::optional<std::string> OwnMessage(const net::Response& response, std::string_view media_type) {
  if (net::MediaType(response.headers) != media_type) return std::nullopt;
  if (media_type == wire::kMediaType) return response.body;
  const auto body = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  if (!body.contains("message") || !body["message"].is_string()) return std::nullopt;
  return body["message"].get<std::string>();
}

// Only an answer in our own words says anything about the request. Any other is a proxy's, or comes
// from a server of another kind.
Error ErrorOf(const net::Response& response, std::string_view media_type, const net::Url& url) {
  const ErrorCode code = net::ErrorCodeOf(response.status);
  if (const auto message = OwnMessage(response, media_type)) {
    const Error error{code, *message};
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

}  // namespace

Result<net::Client> ClientFor(std::string_view url, net::ClientOptions options) {
  ASSIGN_OR_RETURN(net::Url parsed, net::Url::Parse(url));
  parsed.query = {};  // An address copied from the browser has the page's state there.
  return net::Client::Create(std::move(parsed), std::move(options));
}

Result<net::Response> Exchange(const net::Client& server, const net::Request& request,
                               std::string_view media_type) {
  auto response = server.Send(request);
  if (!response) {
    const Error& error = response.error();
    if (error.code == ErrorCode::kDenied) {
      return Fail(error.Advise("name its issuer with --ca-file or PILOTLIGHT_CA_FILE"));
    }
    return Fail(error.Advise("check the URL, and that the server is running"));
  }
  if (response->headers.Has("content-encoding")) {
    ASSIGN_OR_RETURN(response->body, Expand(response->body, kMaxAnswerBytes));
  }
  const bool is_ours = net::MediaType(response->headers) == media_type ||
                       response->headers.Has("content-disposition");
  if (response->status != 200 || !is_ours)
    return Fail(ErrorOf(*response, media_type, server.url()));
  return response;
}

}  // namespace pilotlight
