#include "net/client.h"

#include <arpa/inet.h>
#include <openssl/x509.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <system_error>

#include "base/file.h"
#include "base/text.h"
#include "net/header_value.h"
#include "net/libcurl.h"

namespace pilotlight::net {
namespace {

constexpr std::size_t kMaxIdleConnections = 8;
constexpr std::size_t kMaxCertificateBytes = std::size_t{16} << 20;
constexpr long kProxyWantsCredentials = 407;

// A multi handle keeps its connection between transfers, and another thread can end its wait.
using MultiHandle = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;

// The tarball brings Debian's OpenSSL to systems that keep them elsewhere.
const char* SystemCertificates() {
  for (const char* file : {X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return "";
}

const char* EnvironmentOr(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

long ToMillis(Duration span) { return std::chrono::ceil<std::chrono::milliseconds>(span).count(); }

// One request and its answer.
class Transfer {
 public:
  Transfer(const Url& url, const ClientOptions& options, const Client::Reserve& reserve,
           const Client::LineReader& read)
      : url_(url), options_(options), reserve_(reserve), read_(read) {}

  Result<Response> Run(CURLM* multi, const Request& request, const std::string& token) {
    SetConnection();
    SetTrust(options_.trusted);
    SetRequest(request, token);
    const CURLcode outcome = Perform(multi, request.cancel);
    RETURN_IF_ERROR(body_taken_);
    const long status = Info(CURLINFO_RESPONSE_CODE);
    if (outcome != CURLE_OK || status == kProxyWantsCredentials) return Fail(Explain(outcome));
    Response response{.status = static_cast<int>(status), .body = std::move(body_)};
    for (curl_header* header = nullptr;
         (header = curl_.easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr;) {
      response.headers.Add(LowerCase(header->name), header->value);
    }
    return response;
  }

 private:
  template <class Value>
  void Set(CURLoption option, Value value) {
    curl_.easy_setopt(easy_.get(), option, value);
  }

  long Info(CURLINFO which) const {
    long value = 0;
    curl_.easy_getinfo(easy_.get(), which, &value);
    return value;
  }

  void SetConnection() {
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_CONNECTTIMEOUT_MS, ToMillis(options_.connect_timeout));
    Set(CURLOPT_TIMEOUT_MS, ToMillis(options_.timeout));
    if (read_) Set(CURLOPT_TCP_KEEPALIVE, 1L);  // A stream can be quiet for long.
    // A proxy would reach its own loopback, and not ours.
    if (url_.endpoint.IsLoopback()) Set(CURLOPT_PROXY, "");
    Set<curl_opensocket_callback>(CURLOPT_OPENSOCKETFUNCTION, [](void*, auto, curl_sockaddr* to) {
      return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    });
  }

  void SetPem(CURLoption option, const std::string& text) {
    const curl_blob pem{const_cast<char*>(text.data()), text.size(), CURL_BLOB_NOCOPY};
    if (!text.empty()) Set(option, &pem);
  }

  void SetTrust(const std::string& trusted) {
    Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    SetPem(CURLOPT_SSLCERT_BLOB, options_.certificate);
    SetPem(CURLOPT_SSLKEY_BLOB, options_.private_key);
    if (options_.skips_verification) {
      Set(CURLOPT_SSL_VERIFYPEER, 0L);
      Set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (trusted.empty()) {  // What OpenSSL trusts. libcurl would ignore its variables.
      const char* file = EnvironmentOr("SSL_CERT_FILE", SystemCertificates());
      Set(CURLOPT_CAINFO, url_.tls && access(file, R_OK) == 0 ? file : nullptr);
      return Set(CURLOPT_CAPATH, EnvironmentOr("SSL_CERT_DIR", X509_get_default_cert_dir()));
    }
    SetPem(CURLOPT_CAINFO_BLOB, trusted);
    Set<const char*>(CURLOPT_CAPATH, nullptr);
  }

  void SetRequest(const Request& request, const std::string& token) {
    Fields query = url_.query;
    for (const auto& [name, value] : request.query) query.Add(name, value);
    Set(CURLOPT_URL, (url_.ToString() + FormatTarget(request.path, query)).c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_USERAGENT, "pilotlight");
    if (request.method != "GET") {
      Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_POSTFIELDS, request.body.data());
    }

    Fields headers = request.headers;
    // An empty value stops libcurl from adding its own.
    headers.Set("expect", "");
    if (!headers.Has("content-type")) headers.Add("content-type", "");
    if (!token.empty()) {
      headers.Set("authorization", "Bearer " + token);
    } else if (!url_.user.empty() || !url_.password.empty()) {
      Set(CURLOPT_USERNAME, url_.user.c_str());
      Set(CURLOPT_PASSWORD, url_.password.c_str());
    }
    for (const auto& [name, value] : headers) {
      const std::string line =
          fmt::format("{}:{}", name, value.empty() ? "" : " " + OneLine(value));
      headers_.reset(curl_.slist_append(headers_.release(), line.c_str()));
    }
    Set(CURLOPT_HTTPHEADER, headers_.get());

    Set(CURLOPT_WRITEDATA, this);
    Set<curl_write_callback>(CURLOPT_WRITEFUNCTION, [](char* bytes, auto, auto size, void* self) {
      Transfer& transfer = *static_cast<Transfer*>(self);
      transfer.body_taken_ = transfer.TakeBody({bytes, size});
      return transfer.body_taken_ ? size : 0;
    });
  }

  Result<> TakeBody(std::string_view bytes) {
    const std::size_t size = body_.size() + bytes.size();
    if (size > options_.max_response_bytes) {
      return Fail(ErrorCode::kTooLarge, "{}: its answer is past the limit of {}", url_.ToString(),
                  FormatBytes(options_.max_response_bytes));
    }
    if (reserve_) RETURN_IF_ERROR(reserve_(size));
    body_ += bytes;
    if (!read_ || !bytes.contains('\n') || Info(CURLINFO_RESPONSE_CODE) != 200) return {};
    std::string_view rest = body_;
    while (rest.contains('\n')) RETURN_IF_ERROR(read_(TakeUntil(rest, '\n')));
    body_.erase(0, body_.size() - rest.size());
    return {};
  }

  CURLcode Perform(CURLM* multi, const std::stop_token& cancel) {
    if (curl_.multi_add_handle(multi, easy_.get()) != CURLM_OK) return CURLE_FAILED_INIT;
    const std::stop_callback interrupt(cancel, [&] { curl_.multi_wakeup(multi); });
    int count = 0;
    while (!cancel.stop_requested() && curl_.multi_perform(multi, &count) == CURLM_OK &&
           count > 0) {
      curl_.multi_poll(multi, nullptr, 0, /*timeout_ms=*/1000, nullptr);
    }
    const CURLMsg* done = curl_.multi_info_read(multi, &count);
    const CURLcode outcome = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_.multi_remove_handle(multi, easy_.get());
    return outcome;
  }

  // libcurl's detailed messages are not used: some quote the proxy's URL, with its password.
  Error Explain(CURLcode outcome) const {
    const char* variable = url_.tls ? "https_proxy" : "http_proxy";
    const long tunnel = Info(CURLINFO_HTTP_CONNECTCODE);
    const int number = static_cast<int>(Info(CURLINFO_OS_ERRNO));
    Error error{ErrorCode::kUnavailable, curl_.easy_strerror(outcome)};
    if (outcome == CURLE_OK || tunnel == kProxyWantsCredentials) {
      error.message = fmt::format(
          "the proxy wants a valid user and password; set {}=http://USER:PASSWORD@HOST:PORT",
          variable);
      return error.While(url_.ToString());
    }
    if (tunnel >= 300) {
      error.message = fmt::format("the proxy answered with status {}", tunnel);
    } else if (outcome == CURLE_PEER_FAILED_VERIFICATION) {
      // The name is checked last, and by libcurl, which then leaves no verdict of OpenSSL's.
      const long verdict = Info(CURLINFO_SSL_VERIFYRESULT);
      error = {ErrorCode::kDenied,
               fmt::format("its certificate is not trusted: {}",
                           X509_verify_cert_error_string(verdict > X509_V_ERR_UNSPECIFIED
                                                             ? verdict
                                                             : X509_V_ERR_HOSTNAME_MISMATCH))};
    } else if (outcome == CURLE_SSL_CACERT_BADFILE) {
      error = {ErrorCode::kDenied, "the certificates to trust are not valid PEM"};
    } else if (outcome == CURLE_OPERATION_TIMEDOUT) {
      error = {ErrorCode::kUnavailable, "the connection timed out", ETIMEDOUT};
    } else if (outcome == CURLE_COULDNT_CONNECT && number != 0) {
      error.message = "cannot connect: " + std::generic_category().message(number);
    }
    if (!url_.endpoint.IsLoopback() && EnvironmentOr(variable, nullptr) != nullptr) {
      error = error.Advise(fmt::format("check {} and no_proxy", variable));
    }
    return error.While(url_.ToString());
  }

  const Libcurl& curl_ = *Libcurl::Load();
  const Url& url_;
  const ClientOptions& options_;
  const Client::Reserve& reserve_;
  const Client::LineReader& read_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_.slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_.easy_init(), curl_.easy_cleanup};
  std::string body_;
  Result<> body_taken_;
};

// Such as 127.1, which a certificate cannot name, and which libcurl would spell out.
bool IsAbbreviatedAddress(const std::string& host) {
  in_addr address{};
  return inet_aton(host.c_str(), &address) != 0 && inet_pton(AF_INET, host.c_str(), &address) != 1;
}

}  // namespace

struct Client::State {
  Url url;
  ClientOptions options;
  std::mutex mutex;  // Also for the token.
  std::vector<MultiHandle> idle;

  // The file may be unreadable once privileges are dropped, or empty while it is replaced. A pipe
  // can be read only once.
  const std::string& RefreshToken() {
    struct stat status{};
    if (stat(options.token_file.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      const std::string text = ReadFile(options.token_file, kMaxCertificateBytes).value_or("");
      if (!Trim(text).empty()) options.token = Trim(text);
    }
    return options.token;
  }
};

Result<Client> Client::Create(Url base, ClientOptions options) {
  if (const auto& curl = Libcurl::Load(); !curl) return Fail(curl.error());
  if (base.tls && IsAbbreviatedAddress(base.endpoint.host)) {
    return Fail(
        "{}: this form of address is a mismatch for any certificate; write all four numbers",
        base.ToString());
  }
  auto state = std::make_unique<State>(std::move(base), std::move(options));
  if (const std::string& path = state->options.ca_file; state->url.tls && !path.empty()) {
    auto pem = ReadFile(path, kMaxCertificateBytes);
    if (!pem || !pem->contains("CERTIFICATE-----")) {
      return Fail("cannot read certificates from {}: {}; give a file in PEM", path,
                  pem ? "it has none" : pem.error().message);
    }
    state->options.trusted = *std::move(pem);  // Now, before any privileges are dropped.
  }
  state->RefreshToken();
  return Client(std::move(state));
}

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<Response> Client::Send(const Request& request, const Reserve& reserve) const {
  return Exchange(request, reserve, {});
}

Result<Response> Client::ReadLines(const Request& request, const LineReader& read) const {
  return Exchange(request, {}, read);
}

Result<Response> Client::Exchange(const Request& request, const Reserve& reserve,
                                  const LineReader& read) const {
  const Libcurl& curl = *Libcurl::Load();
  std::unique_lock lock(state_->mutex);
  if (state_->idle.empty()) state_->idle.emplace_back(curl.multi_init(), curl.multi_cleanup);
  MultiHandle multi = std::move(state_->idle.back());
  state_->idle.pop_back();
  const std::string token = state_->RefreshToken();
  lock.unlock();

  auto response = Transfer(url(), state_->options, reserve, read).Run(multi.get(), request, token);
  if (!response && request.cancel.stop_requested()) return Fail(ErrorCode::kCancelled, "cancelled");
  lock.lock();
  if (response && state_->idle.size() < kMaxIdleConnections)
    state_->idle.push_back(std::move(multi));
  lock.unlock();
  return response;
}

const Url& Client::url() const { return state_->url; }

}  // namespace pilotlight::net
