#pragma once

#include <sys/types.h>

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pilotlight::net {

// Headers or query parameters, in order. Header names are in lower case, both ways.
class Fields {
 public:
  using Field = std::pair<std::string, std::string>;

  Fields() = default;
  Fields(std::initializer_list<Field> fields) : fields_(fields) {}

  void Add(std::string_view name, std::string_view value) { fields_.emplace_back(name, value); }
  // Replaces all of that name.
  void Set(std::string_view name, std::string_view value);

  bool Has(std::string_view name) const;
  // The first value, or empty.
  std::string_view Get(std::string_view name) const;
  std::vector<std::string_view> GetAll(std::string_view name) const;

  bool empty() const { return fields_.empty(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

// The other end of a connection.
struct Peer {
  bool local = false;          // It came over loopback.
  std::optional<uid_t> owner;  // Of a local peer's socket, as the kernel has it.
};

struct Request {
  std::string method = "GET";
  std::string path = "/";  // Decoded, like `query`.
  Fields query;
  Fields headers;
  std::string body;
  Peer peer;               // Set by the server.
  std::stop_token cancel;  // Stopped when nobody waits for the answer any more.
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
  Fields trailers;  // Sent over HTTP/2 only.

  static Response Of(std::string_view content_type, std::string body, int status = 200);
  static Response Json(std::string body, int status = 200) {
    return Of("application/json", std::move(body), status);
  }
};

// The content type in lower case and without parameters: "application/json".
std::string MediaType(const Fields& headers);

// A parameter of a header's value: "x" for "boundary" in `multipart/form-data; boundary="x"`.
std::string HeaderParameter(std::string_view value, std::string_view name);

std::string LowerCase(std::string_view text);

}  // namespace pilotlight::net
