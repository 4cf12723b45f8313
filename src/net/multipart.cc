#include "net/multipart.h"

#include <cstring>

#include "base/text.h"
#include "net/message.h"

namespace pilotlight::net {
namespace {

constexpr std::size_t kMaxParts = 64;
constexpr std::size_t kMaxBoundaryBytes = 256;

// As find, but in linear time whatever the bytes are.
std::size_t Search(std::string_view text, std::string_view wanted) {
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

// Removes a part's headers, and returns its name.
std::string TakePartName(std::string_view& part) {
  std::string name;
  TakeUntil(part, '\n');  // The rest of the boundary's line.
  for (std::string_view line; !(line = Trim(TakeUntil(part, '\n'))).empty();) {
    if (LowerCase(TakeUntil(line, ':')) == "content-disposition") {
      name = HeaderParameter(line, "name");
    }
  }
  return name;
}

}  // namespace

Result<FormParts> ParseMultipart(std::string_view content_type, std::string_view body) {
  const std::string boundary = HeaderParameter(content_type, "boundary");
  const std::string delimiter = "\r\n--" + boundary;
  // The first delimiter need not follow a line break.
  std::size_t at = Search(body, std::string_view(delimiter).substr(2));
  if (boundary.empty() || boundary.size() > kMaxBoundaryBytes || at == std::string_view::npos) {
    return Fail(ErrorCode::kBadData, "the form lacks the boundary that its Content-Type must name");
  }
  body.remove_prefix(at + delimiter.size() - 2);

  FormParts parts;
  while (!body.starts_with("--")) {
    at = Search(body, delimiter);
    if (at == std::string_view::npos) return Fail(ErrorCode::kBadData, "the form is cut short");
    std::string_view part = body.substr(0, at);
    const std::string name = TakePartName(part);
    if (!parts.emplace(name, part).second) {
      return Fail(ErrorCode::kBadData, "the form has two parts named '{}'", name);
    }
    if (parts.size() > kMaxParts) {
      return Fail(ErrorCode::kTooLarge, "the form is past the limit of {} parts", kMaxParts);
    }
    body.remove_prefix(at + delimiter.size());
  }
  return parts;
}

}  // namespace pilotlight::net
