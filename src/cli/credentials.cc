#include "cli/credentials.h"

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "remote/exchange.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxTokenBytes = 8192;

struct {
  std::string token_file;
  std::string ca_file;
} client_flags;

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Result<std::string> CheckToken(std::string_view text, std::string_view origin) {
  const std::string_view token = Trim(text);
  const auto control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (token.empty() || std::ranges::any_of(token, control)) {
    return Fail("{} must hold a token, on one line; make one with 'openssl rand -hex 32'", origin);
  }
  return std::string(token);
}

}  // namespace

Result<std::string> ReadTokenFile(const std::string& path) {
  if (path.empty()) return "";
  const auto text = ReadFile(path, kMaxTokenBytes);
  if (!text) return Fail(text.error().Advise("give a readable file that holds the token"));
  return CheckToken(*text, path);
}

Result<std::string> FindToken(const std::string& path) {
  const std::string_view inherited = Environment("PILOTLIGHT_TOKEN");
  if (!path.empty() || inherited.empty()) return ReadTokenFile(path);
  return CheckToken(inherited, "PILOTLIGHT_TOKEN");
}

void DeclareClientFlags(Flags& flags) {
  flags.Add("--token-file", "FILE", "The server's token (default: $PILOTLIGHT_TOKEN)",
            client_flags.token_file);
  flags.Add("--ca-file", "FILE",
            "Certificates to trust for https (default: $PILOTLIGHT_CA_FILE, else the system's)",
            client_flags.ca_file);
}

Result<net::ClientOptions> FindClientOptions() {
  net::ClientOptions options;
  ASSIGN_OR_RETURN(options.token, FindToken(client_flags.token_file));
  options.token_file = client_flags.token_file;
  options.ca_file =
      client_flags.ca_file.empty() ? Environment("PILOTLIGHT_CA_FILE") : client_flags.ca_file;
  return options;
}

Result<net::Client> ConnectToServer(const std::string& url) {
  ASSIGN_OR_RETURN(net::ClientOptions options, FindClientOptions());
  return ClientFor(url, std::move(options));
}

Result<std::unique_ptr<RemoteSink>> OpenServer(const std::string& url) {
  ASSIGN_OR_RETURN(net::ClientOptions options, FindClientOptions());
  return RemoteSink::Open(url, std::move(options));
}

}  // namespace pilotlight
