#include "store/clickhouse/sql.h"

#include <fmt/format.h>

#include <cctype>

#include "profile/labels.h"

namespace pilotlight::store::clickhouse {
namespace {

std::string Escape(std::string_view text, char quote) {
  std::string escaped(1, quote);
  for (const unsigned char byte : text) {
    if (byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_')) {
      escaped += static_cast<char>(byte);
    } else {
      escaped += fmt::format("\\x{:02x}", byte);
    }
  }
  return escaped + quote;
}

}  // namespace

std::string Quote(std::string_view text) { return Escape(text, '\''); }
std::string QuoteName(std::string_view name) { return Escape(name, '`'); }
std::string Number(std::int64_t number) { return fmt::format("toInt64({})", number); }

std::string Within(TimeRange range) {
  return fmt::format("(time >= {} AND time < {})", Number(range.from), Number(range.to));
}

// A missing label is at index zero, which gives the empty string.
std::string LabelValue(std::string_view name) {
  if (name == labels::kService) return "service";
  return fmt::format("label_values[indexOf(label_names, {})]", Quote(name));
}

}  // namespace pilotlight::store::clickhouse
