#include "net/message.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight::net {
namespace {

// Removes and returns a parameter's value, which may be a quoted string.
std::string TakeParameterValue(std::string_view& text) {
  text = Trim(text);
  if (!text.starts_with('"')) return std::string(Trim(TakeUntil(text, ';')));
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    value += text.front();
  }
  TakeUntil(text, ';');
  return value;
}

}  // namespace

void Fields::Set(std::string_view name, std::string_view value) {
  Field added(name, value);
  std::erase_if(fields_, [&added](const Field& field) { return field.first == added.first; });
  fields_.push_back(std::move(added));
}

bool Fields::Has(std::string_view name) const {
  return std::ranges::find(fields_, name, &Field::first) != fields_.end();
}

std::string_view Fields::Get(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::first);
  return found == fields_.end() ? std::string_view() : found->second;
}

std::vector<std::string_view> Fields::GetAll(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& [key, value] : fields_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

Response Response::Of(std::string_view content_type, std::string body, int status) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.Add("content-type", content_type);
  return response;
}

std::string MediaType(const Fields& headers) {
  std::string_view value = headers.Get("content-type");
  return LowerCase(Trim(TakeUntil(value, ';')));
}

std::string HeaderParameter(std::string_view value, std::string_view name) {
  TakeUntil(value, ';');
  while (!value.empty()) {
    const std::string key = LowerCase(Trim(TakeUntil(value, '=')));
    std::string text = TakeParameterValue(value);
    if (key == name) return text;
  }
  return "";
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

}  // namespace pilotlight::net
