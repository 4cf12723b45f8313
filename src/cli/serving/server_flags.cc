#include "cli/serving/server_flags.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/credentials.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxPemBytes = 1 << 20;

Result<net::Endpoint> ParseListen(const std::string& text) {
  if (const auto port = ParseNumber<std::uint16_t>(text)) return net::Endpoint{"127.0.0.1", *port};
  return net::Endpoint::Parse(text);
}

Result<std::string> ExistingDirectory(const std::string& path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    return path;
  }
  return Fail(ErrorCode::kUsage, "{} is not a directory; give the top of the source tree", path);
}

Result<std::string> ReadPem(const std::string& path) {
  Result<std::string> pem = ReadFile(path, kMaxPemBytes);
  if (!pem) return Fail(pem.error().Advise("give --tls-cert and --tls-key readable files in PEM"));
  if (pem->empty()) return Fail("{} is empty; give a file in PEM", path);
  return pem;
}

Result<std::vector<TeamToken>> ReadTeamTokens(const std::string& path) {
  const Result<std::string> text = ReadFile(path, kMaxPemBytes);
  if (!text) return Fail(text.error().Advise("give --team-tokens-file a readable file"));
  auto teams = ParseTeamTokens(*text);
  if (!teams) return Fail(teams.error().While(path));
  return teams;
}

}  // namespace

void ServerFlags::Declare(Flags& flags) {
  flags.AddParsed("--listen", "ADDR",
                  "HOST:PORT; port 0 picks a free one (default: 127.0.0.1:4040)", listen,
                  ParseListen);
  flags.Add("--token-file", "FILE", "A token to read and write (default: $PILOTLIGHT_TOKEN)",
            token_file);
  flags.Add("--read-token-file", "FILE", "A token that may only read", read_token_file);
  flags.Add("--write-token-file", "FILE", "A token that may only write", write_token_file);
  flags.AddSwitch("--no-auth", "Let anyone who can connect do what no token guards", no_auth);
  const auto allow_host = [this](const std::string& text) -> Result<> {
    ASSIGN_OR_RETURN(const net::Endpoint name, net::Endpoint::Parse(text, 0));
    hosts.push_back(name.host);
    return {};
  };
  flags.Add("--allow-host", "NAME", "Another name of this server, such as a proxy's", allow_host)
      .many = true;
  flags.Add("--tls-cert", "FILE", "Serve https with this certificate chain (PEM)",
            certificate_file);
  flags.Add("--tls-key", "FILE", "The certificate's private key (PEM)", key_file);
  flags.AddParsed("--source-root", "DIR", "Show source lines from below this directory",
                  source_root, ExistingDirectory);
}

void ServerFlags::DeclareTeams(Flags& flags) {
  flags.Add("--team-tokens-file", "FILE",
            R"(Tokens that are limited to a selector, a line each: TOKEN read {namespace="shop"})",
            team_tokens_file);
}

Result<FrontendOptions> ServerFlags::Load() const {
  FrontendOptions options{.http = {.endpoint = listen},
                          .access = {.no_auth = no_auth, .hosts = hosts},
                          .source_root = source_root};
  options.access.multi_tenant = multi_tenant;
  options.files = {token_file,       read_token_file,  write_token_file,
                   team_tokens_file, certificate_file, key_file};
  std::erase(options.files, "");
  options.reload = [flags = *this] { return flags.Load(); };
  if (!team_tokens_file.empty()) {
    ASSIGN_OR_RETURN(options.access.teams, ReadTeamTokens(team_tokens_file));
  }
  ASSIGN_OR_RETURN(options.access.token, FindToken(token_file));
  ASSIGN_OR_RETURN(options.access.read_token, ReadTokenFile(read_token_file));
  ASSIGN_OR_RETURN(options.access.write_token, ReadTokenFile(write_token_file));
  if (certificate_file.empty() != key_file.empty()) {
    return Fail(ErrorCode::kUsage, "--tls-cert and --tls-key go together; give both");
  }
  if (certificate_file.empty()) return options;
  ASSIGN_OR_RETURN(options.http.certificate, ReadPem(certificate_file));
  ASSIGN_OR_RETURN(options.http.private_key, ReadPem(key_file));
  return options;
}

}  // namespace pilotlight
