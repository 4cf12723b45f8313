#include "server/access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/base64.h"
#include "base/text.h"
#include "net/url.h"
#include "profile/tenant.h"

namespace pilotlight {
namespace {

Refusal Forbidden(std::string message) {
  return {net::Status::Of(ErrorCode::kDenied), std::move(message)};
}

// Bearer's token, or Basic's password.
std::string PresentedToken(const net::Request& request) {
  std::string_view value = request.headers.Get("authorization");
  const std::string scheme = net::LowerCase(TakeUntil(value, ' '));
  if (scheme == "bearer") return std::string(Trim(value));
  if (scheme != "basic") return "";
  const std::string credentials = DecodeBase64(Trim(value)).value_or("");
  std::string_view password = credentials;
  TakeUntil(password, ':');
  return std::string(password);
}

// Digests are compared, so that the time taken tells nothing of the token, not even its length.
bool IsToken(std::string_view presented, std::string_view token) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return !token.empty() &&
         CRYPTO_memcmp(digest(presented).data(), digest(token).data(), SHA256_DIGEST_LENGTH) == 0;
}

const TeamToken* TeamOf(const AccessPolicy& policy, const net::Request& request) {
  if (!policy.teams) return nullptr;
  const std::string presented = PresentedToken(request);
  const auto found = std::ranges::find_if(
      *policy.teams, [&](const TeamToken& team) { return IsToken(presented, team.token); });
  return found != policy.teams->end() ? &*found : nullptr;
}

// The one that a team's token names, if it does.
std::optional<std::string> TenantOf(const TeamToken* team) {
  if (team == nullptr) return std::nullopt;
  for (const Matcher& each : team->scope.matchers) {
    if (each.name() == labels::kTenant && each.op() == Matcher::Op::kEqual) return each.value();
  }
  return std::nullopt;
}

std::string_view AskedTenant(const net::Request& request) {
  const std::string_view tenant = request.headers.Get(kTenantHeader);
  return tenant == kDefaultTenant ? "" : tenant;
}

std::optional<Refusal> CheckTenant(const AccessPolicy& policy, const net::Request& request) {
  static const RE2 name(R"([\w!.*'()-]{0,150})");
  const std::string asked(AskedTenant(request));
  if (request.headers.GetAll(kTenantHeader).size() > 1 || !RE2::FullMatch(asked, name)) {
    return Refusal{net::Status::Of(ErrorCode::kUsage),
                   "X-Scope-OrgID must be one name, of up to 150 letters, digits and !_.*'()-"};
  }
  const TeamToken* team = TeamOf(policy, request);
  if (team == nullptr || asked.empty()) return std::nullopt;
  const auto is_about_tenants = [](const Matcher& each) { return each.name() == labels::kTenant; };
  auto conditions = team->scope.matchers | std::views::filter(is_about_tenants);
  const auto allows = [&](const Matcher& each) { return each.Matches(asked); };
  if (!conditions.empty() && std::ranges::all_of(conditions, allows)) return std::nullopt;
  return Forbidden(fmt::format("this token is not for the tenant '{}'; use one of its own", asked));
}

bool IsListed(const AccessPolicy& policy, const net::Endpoint& endpoint) {
  return std::ranges::find(policy.hosts, endpoint.host) != policy.hosts.end();
}

// A web page can point its own name at 127.0.0.1, but its requests then still carry that name.
std::optional<Refusal> CheckHost(const AccessPolicy& policy, const net::Request& request) {
  for (const std::string_view host : request.headers.GetAll("host")) {
    const auto endpoint = net::Endpoint::Parse(host, 0);
    if (endpoint && (endpoint->IsLoopback() || IsListed(policy, *endpoint))) continue;
    return Forbidden(fmt::format(
        "'{}' is not a name of this server; use 127.0.0.1, or start it with --allow-host", host));
  }
  return std::nullopt;
}

bool IsOwnOrigin(const AccessPolicy& policy, std::string_view origin, std::string_view host) {
  const auto page = net::Url::Parse(origin);
  if (!page) return false;
  const auto own = net::Endpoint::Parse(host, page->tls ? 443 : 80);
  if (own && own->host == page->endpoint.host && own->port == page->endpoint.port) return true;
  // A proxy in front may have rewritten Host.
  return IsListed(policy, page->endpoint) && !(own && own->host == page->endpoint.host);
}

std::optional<Refusal> CheckOrigin(const AccessPolicy& policy, const net::Request& request) {
  const net::Fields& headers = request.headers;
  // Browsers send no Origin for an image or a script, but do say that another site asked.
  const bool embedded = headers.Get("sec-fetch-site").ends_with("-site") &&
                        headers.Get("sec-fetch-mode") == "no-cors";
  const bool foreign =
      headers.Has("origin") && !IsOwnOrigin(policy, headers.Get("origin"), headers.Get("host"));
  if (!embedded && !foreign) return std::nullopt;
  return Forbidden(
      "pages of other sites may not use this server; behind a proxy, start it with --allow-host");
}

std::optional<Refusal> CheckToken(const AccessPolicy& policy, const net::Request& request,
                                  Access access) {
  const std::string presented = PresentedToken(request);
  const bool full = IsToken(presented, policy.token);
  const TeamToken* team = TeamOf(policy, request);
  const bool reads = IsToken(presented, policy.read_token) || (team != nullptr && team->reads);
  const bool writes = IsToken(presented, policy.write_token) || (team != nullptr && team->writes);
  if (full || (access == Access::kRead ? reads : writes)) return std::nullopt;
  if (reads) return Forbidden("this token may only read; use one that may write");
  if (writes) return Forbidden("this token may only write; use one that may read");
  return Refusal{
      net::kUnauthenticated,
      fmt::format(
          "{}; send it as Bearer or as Basic's password, or set PILOTLIGHT_TOKEN",
          presented.empty() ? "this server needs its token" : "that is not this server's token")};
}

std::optional<Refusal> CheckPeer(const AccessPolicy& policy, const net::Peer& peer, Access access) {
  if (!peer.local) {
    return Forbidden(fmt::format("only local clients may {}; give the server a token for that",
                                 access == Access::kRead ? "read" : "write"));
  }
  if (access == Access::kWrite) return std::nullopt;
  if (peer.owner && std::ranges::count(policy.readers, *peer.owner) > 0) return std::nullopt;
  return Forbidden(fmt::format(
      "{} may not read profiles here, only root and the user who started the server; start it "
      "with --token-file, or with --no-auth",
      peer.owner ? fmt::format("user {}", *peer.owner) : "an unknown user"));
}

}  // namespace

std::optional<Refusal> AccessPolicy::Check(const net::Request& request, Access access) const {
  const std::string& own_token = access == Access::kRead ? read_token : write_token;
  const bool by_token = access != Access::kOpen && (!token.empty() || !own_token.empty() || teams);
  const bool by_peer = access != Access::kOpen && !by_token && !no_auth;

  if (loopback_only || (by_peer && request.peer.local)) {
    if (auto refusal = CheckHost(*this, request)) return refusal;
  }
  if (auto refusal = CheckOrigin(*this, request)) return refusal;
  if (multi_tenant && access != Access::kOpen) {
    if (auto refusal = CheckTenant(*this, request)) return refusal;
  }
  if (by_token) return CheckToken(*this, request, access);
  if (by_peer) return CheckPeer(*this, request.peer, access);
  return std::nullopt;
}

std::optional<Selector> AccessPolicy::ScopeOf(const net::Request& request) const {
  const TeamToken* team = TeamOf(*this, request);
  const std::string_view asked = multi_tenant ? AskedTenant(request) : "";
  if (team == nullptr && asked.empty()) return std::nullopt;
  Selector scope = team != nullptr ? team->scope : Selector();
  // One scope has one spelling, since retries are told by it.
  if (multi_tenant && !TenantOf(team))
    scope.matchers.push_back(Matcher::Equal(labels::kTenant, asked));
  return scope;
}

}  // namespace pilotlight
