#include "net/http1_codec.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace pilotlight::net {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

// Hides which of Beast's two parsers is at work.
class Http1Parser::Reader {
 public:
  virtual ~Reader() = default;
  virtual std::size_t Put(std::string_view bytes, BeastError& error) = 0;
  virtual void PutEnd(BeastError& error) = 0;
  virtual bool KeepAlive() const = 0;
  virtual std::optional<std::uint64_t> ContentLength() const = 0;

  std::size_t max_head_bytes = 0;
  Message message;
  bool head_done = false;
  bool done = false;
};

namespace {

constexpr int kMaxFields = 256;

template <bool kIsRequest>
class BeastReader final : public Http1Parser::Reader, http::basic_parser<kIsRequest> {
 public:
  explicit BeastReader(std::size_t head_limit) {
    max_head_bytes = head_limit;
    this->header_limit(head_limit);
    this->body_limit(UINT64_MAX);  // The caller sees the body grow.
  }

  std::size_t Put(std::string_view bytes, BeastError& error) override {
    this->eager(head_done);
    return this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }
  void PutEnd(BeastError& error) override {
    if (this->got_some()) return this->put_eof(error);
    error = http::error::end_of_stream;
  }
  bool KeepAlive() const override { return this->keep_alive(); }
  std::optional<std::uint64_t> ContentLength() const override {
    const auto length = this->content_length();
    return length ? std::optional(*length) : std::nullopt;
  }

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int, BeastError&) override {
    message.method = method;
    message.target = target;
  }
  void on_response_impl(int status, BeastText, int, BeastError&) override {
    message.status = status;
  }
  void on_field_impl(http::field, BeastText name, BeastText value, BeastError& error) override {
    if (++field_count_ > kMaxFields) error = http::error::header_limit;
    if (!head_done) message.headers.Add(LowerCase(name), value);  // Else it is a trailer.
  }
  void on_header_impl(BeastError&) override { head_done = true; }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, BeastError&) override {}
  std::size_t on_body_impl(BeastText bytes, BeastError&) override {
    message.body += bytes;
    return bytes.size();
  }
  void on_chunk_header_impl(std::uint64_t, BeastText, BeastError&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText bytes, BeastError& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(BeastError&) override { done = true; }

  int field_count_ = 0;
};

std::string WithHeaders(std::string head, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    head += "\r\n";
    head += name;
    head += ": ";
    for (const char letter : value) head += letter == '\r' || letter == '\n' ? ' ' : letter;
  }
  return head + "\r\n\r\n";
}

}  // namespace

Http1Parser::Http1Parser(Kind kind, std::size_t max_head_bytes) {
  if (kind == Kind::kRequest) {
    reader_ = std::make_unique<BeastReader<true>>(max_head_bytes);
  } else {
    reader_ = std::make_unique<BeastReader<false>>(max_head_bytes);
  }
}

Http1Parser::~Http1Parser() = default;

Result<std::size_t> Http1Parser::Feed(std::string_view bytes) {
  if (bytes.empty() || done()) return 0;
  BeastError error;
  const std::size_t taken = reader_->Put(bytes, error);
  // Beast limits the head, but would wait for ever for the end of a chunk's header.
  const bool endless =
      error == http::error::need_more && bytes.size() - taken > reader_->max_head_bytes;
  if (endless || error == http::error::header_limit) {
    return Fail(ErrorCode::kTooLarge, "the headers are past the limit of {} bytes or {} fields",
                reader_->max_head_bytes, kMaxFields);
  }
  if (error && error != http::error::need_more) {
    return Fail(ErrorCode::kUsage, "not valid HTTP: {}", error.message());
  }
  return taken;
}

Result<> Http1Parser::FeedEnd() {
  BeastError error;
  reader_->PutEnd(error);
  if (error) return Fail(ErrorCode::kUnavailable, "the connection was closed too early");
  return {};
}

bool Http1Parser::head_done() const { return reader_->head_done; }
bool Http1Parser::done() const { return reader_->done; }
bool Http1Parser::keep_alive() const { return reader_->KeepAlive(); }
std::optional<std::uint64_t> Http1Parser::content_length() const {
  return reader_->ContentLength();
}
Http1Parser::Message& Http1Parser::message() { return reader_->message; }

std::string FormatRequestHead(std::string_view method, std::string_view target,
                              const Fields& headers) {
  return WithHeaders(fmt::format("{} {} HTTP/1.1", method, target), headers);
}

std::string FormatResponseHead(int status, const Fields& headers) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(status));
  return WithHeaders(fmt::format("HTTP/1.1 {} {}", status, reason), headers);
}

}  // namespace pilotlight::net
