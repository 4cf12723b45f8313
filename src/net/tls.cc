#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

namespace pilotlight::net {
namespace {

int SocketOf(BIO* bio) { return static_cast<int>(reinterpret_cast<intptr_t>(BIO_get_data(bio))); }

int WriteToSocket(BIO* bio, const char* bytes, int size) {
  BIO_clear_retry_flags(bio);
  const ssize_t sent = send(SocketOf(bio), bytes, size, MSG_NOSIGNAL);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_write(bio);
  return static_cast<int>(sent);
}

// OpenSSL's own way to write to a socket raises SIGPIPE when the peer is gone.
BIO* NewSocketWriter(int socket) {
  static const BIO_METHOD* const shared = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "socket writer");
    BIO_meth_set_write(method, WriteToSocket);
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return method;
  }();
  BIO* bio = BIO_new(shared);
  if (bio == nullptr) return nullptr;
  BIO_set_data(bio, reinterpret_cast<void*>(static_cast<intptr_t>(socket)));
  BIO_set_init(bio, 1);
  return bio;
}

// HTTP/2 is for the clients that offer nothing else, as gRPC's do. Browsers are better off with
// several connections, whose requests run side by side.
int ChooseProtocol(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                   const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr std::string_view kOurs = "\x08http/1.1\x02h2";
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                            reinterpret_cast<const unsigned char*>(kOurs.data()),
                                            kOurs.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

auto ReadFrom(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
}

Result<> UseCertificates(SSL_CTX* context, const std::string& pem) {
  const auto input = ReadFrom(pem);
  const auto next = [&input] {
    return std::unique_ptr<X509, decltype(&X509_free)>(
        PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  };
  if (const auto own = next(); !own || SSL_CTX_use_certificate(context, own.get()) != 1) {
    return Fail("cannot use the TLS certificate: {}; give one in PEM", TakeTlsError());
  }
  while (const auto issuer = next()) SSL_CTX_add1_chain_cert(context, issuer.get());
  ERR_clear_error();
  return {};
}

Result<> UsePrivateKey(SSL_CTX* context, const std::string& pem) {
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(ReadFrom(pem).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || SSL_CTX_use_PrivateKey(context, key.get()) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return Fail("cannot use the TLS key: {}; give the certificate's key, in PEM and unencrypted",
                TakeTlsError());
  }
  return {};
}

}  // namespace

std::string TakeTlsError() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "the connection was closed";
}

Result<TlsContext> TlsContext::Create(const std::string& certificate,
                                      const std::string& private_key) {
  TlsContext tls;
  tls.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = tls.context_.get();
  if (context == nullptr) return Fail("cannot set up TLS: {}", TakeTlsError());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP marks the end of its messages itself.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_alpn_select_cb(context, ChooseProtocol, nullptr);
  RETURN_IF_ERROR(UseCertificates(context, certificate));
  RETURN_IF_ERROR(UsePrivateKey(context, private_key));
  return tls;
}

Result<TlsSession> TlsContext::NewSession(int socket) const {
  TlsSession session(SSL_new(context_.get()), SSL_free);
  if (!session) return Fail("cannot start TLS: {}", TakeTlsError());
  SSL_set_bio(session.get(), BIO_new_socket(socket, BIO_NOCLOSE), NewSocketWriter(socket));
  SSL_set_accept_state(session.get());
  return session;
}

}  // namespace pilotlight::net
