#include "server/content.h"

#include "formats/compression.h"

namespace pilotlight {

Result<std::optional<std::string>> ExpandContent(const net::Request& request, std::size_t limit) {
  const std::string encoding = net::LowerCase(request.headers.Get("content-encoding"));
  if (encoding.empty() || encoding == "identity" || request.body.empty()) return std::nullopt;
  if (encoding != "gzip" && encoding != "zstd") {
    return Fail(ErrorCode::kUsage, "the encoding '{}' is not supported; use gzip, zstd or none",
                encoding);
  }
  if (!IsCompressed(request.body)) {
    return Fail(ErrorCode::kBadData, "the body is not {}, as its Content-Encoding says", encoding);
  }
  auto expanded = Expand(request.body, limit);
  if (!expanded) return Fail(expanded.error().While("the request's body"));
  return *std::move(expanded);
}

}  // namespace pilotlight
