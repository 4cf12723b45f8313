#pragma once

// A read-only view of JSON. Only json.cc includes the parser, which is slow to compile.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/importer.h"

namespace pilotlight {

// A value in a JsonDocument, or a missing one. Asking for what it is not gives nothing.
class Json {
 public:
  explicit operator bool() const { return present_; }  // False for null too.
  bool is_array() const;

  Json operator[](std::string_view key) const;
  std::vector<Json> Items() const;
  std::vector<std::pair<std::string_view, Json>> Members() const;

  std::string_view Text() const;
  std::optional<bool> Boolean() const;
  std::optional<double> Real() const;
  // These two also take numbers in quotes, as protobuf's JSON writes them.
  std::optional<Decimal> Number() const;
  std::optional<std::int64_t> Integer() const;

 private:
  friend struct JsonAccess;
  std::array<std::uint64_t, 2> element_{};
  bool present_ = false;
};

class JsonDocument {
 public:
  // Invalid UTF-8 and unpaired surrogates are repaired, and reported to `importer`.
  static Result<JsonDocument> Parse(std::string_view whole, Importer& importer);

  JsonDocument(JsonDocument&&) noexcept;
  ~JsonDocument();

  Json root() const { return root_; }

 private:
  struct Parser;
  JsonDocument();

  std::unique_ptr<Parser> parser_;
  Json root_;
};

// These judge without parsing, so they also know a file that is truncated.
bool LooksLikeJson(std::string_view text);
bool HasJsonKey(std::string_view text, std::string_view key);

}  // namespace pilotlight
