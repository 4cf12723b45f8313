#pragma once

#include <memory>
#include <string>

#include "base/result.h"

struct ssl_st;
struct ssl_ctx_st;

namespace pilotlight::net {

using TlsSession = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

// A server's side of TLS, version 1.2 or later. Cheap to copy.
class TlsContext {
 public:
  // Both in PEM; the certificate may be followed by its chain.
  static Result<TlsContext> Create(const std::string& certificate, const std::string& private_key);

  // `socket` must outlive the session.
  Result<TlsSession> NewSession(int socket) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

// The reason for this thread's last failure inside OpenSSL.
std::string TakeTlsError();

}  // namespace pilotlight::net
