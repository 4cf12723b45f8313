#include "formats/json/json.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace pilotlight {

using simdjson::dom::element;

struct JsonAccess {
  static Json Wrap(element value) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(value);
    json.present_ = !value.is_null();
    return json;
  }
  template <class T>
  static std::optional<T> As(const Json& json) {
    T value{};
    if (!json || std::bit_cast<element>(json.element_).get(value) != simdjson::SUCCESS) return {};
    return value;
  }
};

namespace {

constexpr std::string_view kSpace = " \t\r\n";

// A tool's banner or a comment may come before the value.
std::string_view FromFirstBrace(std::string_view text) {
  constexpr int kMaxLinesBefore = 10;
  for (int line = 0; line <= kMaxLinesBefore; ++line) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    const std::size_t next = text.find_first_not_of(kSpace, 1);
    if (next != std::string_view::npos &&
        ((text[0] == '{' && (text[next] == '"' || text[next] == '}')) ||
         (text[0] == '[' && text[next] == '{'))) {
      return text;
    }
    TakeUntil(text, '\n');
  }
  return {};
}

bool IsSurrogateEscape(std::string_view text, char32_t first) {
  if (text.size() < 6 || !text.starts_with("\\u")) return false;
  return (ParseNumber<std::uint32_t>(text.substr(2, 4), 16).value_or(0) & ~0x3ffU) == first;
}

// JavaScript's strings may hold half a surrogate pair, and V8 writes it as it is.
std::string RepairStrings(std::string_view text) {
  std::string repaired = RepairUtf8(text);
  for (std::size_t at = 0; (at = repaired.find('\\', at)) != std::string::npos; at += 2) {
    const std::string_view rest = std::string_view(repaired).substr(at);
    const bool high = IsSurrogateEscape(rest, 0xd800);
    if (high && IsSurrogateEscape(rest.substr(6), 0xdc00)) {
      at += 6;
    } else if (high || IsSurrogateEscape(rest, 0xdc00)) {
      repaired.replace(at + 2, 4, "fffd");
    }
  }
  return repaired;
}

// Whether the text ends inside a string or with brackets open.
bool IsUnfinished(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
  }
  return in_string || depth > 0;
}

}  // namespace

bool Json::is_array() const { return JsonAccess::As<simdjson::dom::array>(*this).has_value(); }

Json Json::operator[](std::string_view key) const {
  const auto object = JsonAccess::As<simdjson::dom::object>(*this);
  element value;
  if (!object || object->at_key(key).get(value) != simdjson::SUCCESS) return {};
  return JsonAccess::Wrap(value);
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (const auto array = JsonAccess::As<simdjson::dom::array>(*this)) {
    items.reserve(array->size());
    for (const element item : *array) items.push_back(JsonAccess::Wrap(item));
  }
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::Members() const {
  std::vector<std::pair<std::string_view, Json>> members;
  if (const auto object = JsonAccess::As<simdjson::dom::object>(*this)) {
    for (const auto [key, value] : *object) members.emplace_back(key, JsonAccess::Wrap(value));
  }
  return members;
}

std::string_view Json::Text() const { return JsonAccess::As<std::string_view>(*this).value_or(""); }
std::optional<bool> Json::Boolean() const { return JsonAccess::As<bool>(*this); }
std::optional<double> Json::Real() const { return JsonAccess::As<double>(*this); }

std::optional<Decimal> Json::Number() const {
  if (const auto whole = JsonAccess::As<std::int64_t>(*this)) return Decimal{*whole};
  if (const auto large = JsonAccess::As<std::uint64_t>(*this)) return Decimal{*large};
  if (const auto real = Real()) return Decimal::Of(*real);
  return Decimal::Parse(Text());
}

std::optional<std::int64_t> Json::Integer() const {
  const auto number = Number();
  if (!number || number->scale != 0 || number->digits > INT64_MAX || number->digits < INT64_MIN) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(number->digits);
}

struct JsonDocument::Parser : simdjson::dom::parser {};

JsonDocument::JsonDocument() : parser_(std::make_unique<Parser>()) {}
JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

Result<JsonDocument> JsonDocument::Parse(std::string_view whole, Importer& importer) {
  const std::string_view text = LooksLikeJson(whole) ? FromFirstBrace(whole) : whole;
  importer.At("line", 1);
  if (!Trim(whole.substr(0, whole.size() - text.size())).empty()) {
    importer.Skip("it comes before the JSON");
  }
  // A copy of the text, one of its strings, and for each value an index, a tape entry and a Json.
  constexpr std::size_t kBytesPerValue = 48;
  const std::size_t values =
      std::ranges::count_if(text, [](char c) { return c == ',' || c == '['; });
  RETURN_IF_ERROR(importer.Charge(2 * text.size() + kBytesPerValue * values));

  // A tree of calls nests an object and an array per frame.
  const std::size_t depth = std::min(2 * importer.options().limits.stack_depth, text.size()) + 16;
  JsonDocument document;
  element root;
  simdjson::error_code error = document.parser_->allocate(text.size(), depth);
  if (error == simdjson::SUCCESS)
    error = document.parser_->parse(text.data(), text.size()).get(root);
  if (error == simdjson::UTF8_ERROR || error == simdjson::STRING_ERROR) {
    importer.Repair("invalid UTF-8 was replaced");
    error = document.parser_->parse(RepairStrings(text)).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) RETURN_IF_ERROR(importer.CheckDepth(depth / 2));
  if (error != simdjson::SUCCESS) {
    if (IsUnfinished(text))
      return Fail(ErrorCode::kBadData, "the JSON is truncated; copy the file again");
    return Fail(ErrorCode::kBadData, "it is not valid JSON: {}", simdjson::error_message(error));
  }
  document.root_ = JsonAccess::Wrap(root);
  return document;
}

bool LooksLikeJson(std::string_view text) { return !FromFirstBrace(text).empty(); }

bool HasJsonKey(std::string_view text, std::string_view key) {
  if (!LooksLikeJson(text)) return false;
  const std::string quoted = fmt::format("\"{}\"", key);
  for (std::size_t at = 0; (at = text.find(quoted, at)) != std::string_view::npos;) {
    at = text.find_first_not_of(kSpace, at + quoted.size());
    if (at != std::string_view::npos && text[at] == ':') return true;
  }
  return false;
}

}  // namespace pilotlight
