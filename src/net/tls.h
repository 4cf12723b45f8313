#pragma once

#include <memory>
#include <string>

#include "base/result.h"

struct ssl_st;
struct ssl_ctx_st;

namespace pilotlight::net {

using TlsSession = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

// The settings of one side of TLS, version 1.2 or later. Cheap to copy.
class TlsContext {
 public:
  // Both in PEM; the certificate may be followed by its chain.
  static Result<TlsContext> ForServer(const std::string& certificate,
                                      const std::string& private_key);
  // Trusts the certificates in `ca_file`, or the system's if it is empty.
  static Result<TlsContext> ForClient(const std::string& ca_file);

  // Sessions on a socket that outlives them. A client's accepts only a certificate for `host`.
  Result<TlsSession> ServerSession(int socket) const;
  Result<TlsSession> ClientSession(int socket, const std::string& host) const;

 private:
  static Result<TlsContext> Create();
  Result<TlsSession> NewSession(int socket) const;

  std::shared_ptr<ssl_ctx_st> context_;
};

// The reason for this thread's last failure inside OpenSSL.
std::string TakeTlsError();

}  // namespace pilotlight::net
