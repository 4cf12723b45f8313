#include "runtimes/v8/source_map.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace pilotlight::v8 {
namespace {

namespace json = simdjson::ondemand;

constexpr std::size_t kMaxBytes = 12 << 20;
constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestPath = 1024;

// False if the text ends within the number, or is no base64.
bool TakeNumber(std::string_view& text, std::int64_t& number) {
  static constexpr auto kDigits = [] {
    std::array<std::int16_t, 256> digits{};
    digits.fill(-1);
    std::int16_t next = 0;
    for (const char letter :
         std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")) {
      digits.at(letter) = next++;
    }
    return digits;
  }();
  std::int64_t value = 0;
  for (int shift = 0; shift < 35 && !text.empty(); shift += 5) {
    const std::int64_t digit = kDigits.at(static_cast<std::uint8_t>(text.front()));
    if (digit < 0) return false;
    text.remove_prefix(1);
    value |= (digit & 31) << shift;
    if (digit >= 32) continue;
    number += value % 2 == 0 ? value / 2 : -(value / 2);
    return true;
  }
  return false;
}

std::string_view TakeIdentifier(std::string_view& code) {
  const auto is_letter = [](unsigned char one) {
    return std::isalnum(one) != 0 || one == '_' || one == '$';
  };
  const std::string_view head = code.substr(0, kLongestName);
  const std::string_view name(head.begin(), std::ranges::find_if_not(head, is_letter));
  code.remove_prefix(name.size());
  return name;
}

// Whether a function or class gets its name from the identifier between these.
bool IsDefinition(std::string_view before, std::string_view after) {
  const auto skip = [&after](std::string_view word) {
    while (after.starts_with(' ')) after.remove_prefix(1);
    const bool found = after.starts_with(word);
    if (found) after.remove_prefix(word.size());
    return found;
  };
  before = before.substr(0, before.find_last_not_of(" *") + 1);
  if (before.ends_with("function") || before.ends_with("class")) return true;
  if (!skip("=")) return false;
  skip("async");
  if (skip("function") || skip("class") || skip("(")) return true;
  return !TakeIdentifier(after).empty() && skip("=>");
}

std::string PathOfSource(std::string_view source, std::string_view folder) {
  if (const std::size_t scheme = source.find("://"); scheme != std::string_view::npos) {
    // What stands for the host, as in webpack://shop/./src/a.ts, is the bundle's name.
    const bool is_file = source.starts_with("file:");
    source.remove_prefix(std::min(source.find('/', scheme + 3), source.size()));
    if (!is_file) source.remove_prefix(std::min<std::size_t>(source.size(), 1));
    folder = {};
  }
  return (std::filesystem::path(folder) / source.substr(0, kLongestPath)).lexically_normal();
}

std::vector<std::string_view> StringsOf(simdjson::simdjson_result<json::value> list) {
  std::vector<std::string_view> strings;
  json::array array;
  if (list.get(array) != simdjson::SUCCESS) return strings;
  for (auto element : array) {
    if (element.error() != simdjson::SUCCESS) break;
    std::ignore = element.get(strings.emplace_back());  // It may be null.
  }
  return strings;
}

}  // namespace

class SourceMap::Parser {
 public:
  Parser(std::string_view code, std::string_view folder) : code_(code), folder_(folder) {
    for (std::size_t end = code.find('\n'); end != std::string_view::npos;
         end = code.find('\n', end + 1)) {
      line_starts_.push_back(end + 1);
    }
  }

  // A map is plain, or lists plain maps with the places at which they start.
  bool AddAny(json::object& object) {
    json::array sections;
    if (object["sections"].get(sections) != simdjson::SUCCESS) return AddPlain(object, 0, 0);
    for (auto section : sections) {
      json::object offset;
      json::object inner;
      std::uint64_t line = 0;
      std::uint64_t column = 0;
      if (section["offset"].get(offset) != simdjson::SUCCESS ||
          offset["line"].get(line) != simdjson::SUCCESS ||
          offset["column"].get(column) != simdjson::SUCCESS || column > code_.size() ||
          section["map"].get(inner) != simdjson::SUCCESS || !AddPlain(inner, line, column)) {
        return false;
      }
    }
    return true;
  }

  SourceMap Take() {
    std::ranges::stable_sort(map_.spans_, {}, &Span::position);
    std::ranges::stable_sort(map_.definitions_, {}, &Definition::position);
    map_.spans_.shrink_to_fit();
    return std::move(map_);
  }

 private:
  bool AddPlain(json::object& object, std::uint64_t line, std::uint64_t column) {
    std::string_view root;
    std::string_view mappings;
    std::ignore = object["sourceRoot"].get(root);
    const std::size_t first_source = map_.sources_.size();
    for (const std::string_view source : StringsOf(object["sources"])) {
      const bool needs_slash = !root.empty() && !root.ends_with('/');
      map_.sources_.push_back(PathOfSource(
          fmt::format("{}{}{}", root.substr(0, kLongestPath), needs_slash ? "/" : "", source),
          folder_));
      map_.bytes_ += sizeof(std::string) + map_.sources_.back().size();
      if (map_.bytes_ > kMaxBytes) return false;
    }
    const std::vector<std::string_view> names = StringsOf(object["names"]);
    if (object["mappings"].get(mappings) != simdjson::SUCCESS) return false;

    // Each field is the difference from the last of its kind.
    enum : std::uint8_t { kColumn, kSource, kLine, kSourceColumn, kName, kFields };
    std::array<std::int64_t, kFields> fields{};
    for (; !mappings.empty(); ++line, column = 0) {
      std::string_view segments = TakeUntil(mappings, ';');
      if (line >= line_starts_.size()) return segments.empty();
      AddSpan({static_cast<std::uint32_t>(line_starts_[line] + column), 0, 0});
      fields[kColumn] = static_cast<std::int64_t>(column);
      while (!segments.empty()) {
        std::string_view segment = TakeUntil(segments, ',');
        std::size_t count = 0;
        while (count < kFields && TakeNumber(segment, fields.at(count))) ++count;
        const std::uint64_t position = line_starts_[line] + fields[kColumn];
        const std::uint64_t source = first_source + fields[kSource];
        const bool is_mapped = count > kSourceColumn;
        if (position > code_.size() || (is_mapped && source >= map_.sources_.size())) return false;
        AddSpan({static_cast<std::uint32_t>(position), static_cast<std::uint32_t>(source),
                 is_mapped ? static_cast<std::uint32_t>(fields[kLine] + 1) : 0});
        if (const std::uint64_t name = fields[kName]; count > kName && name < names.size()) {
          AddName(position, names[name]);
        }
        if (map_.bytes_ > kMaxBytes) return false;
      }
    }
    return true;
  }

  void AddSpan(const Span& span) {
    std::vector<Span>& spans = map_.spans_;
    if (!spans.empty() && spans.back().position == span.position) {
      spans.pop_back();
      map_.bytes_ -= sizeof span;
    }
    if (!spans.empty() && spans.back().source == span.source && spans.back().line == span.line)
      return;
    spans.push_back(span);
    map_.bytes_ += sizeof span;
  }

  void AddName(std::size_t position, std::string_view original) {
    std::string_view after = code_.substr(position);
    const std::string_view name = TakeIdentifier(after);
    if (name.empty() || name == original || !IsDefinition(code_.substr(0, position), after)) return;
    map_.definitions_.push_back({static_cast<std::uint32_t>(position), std::string(name),
                                 std::string(original.substr(0, kLongestName))});
    map_.bytes_ += sizeof(Definition) + original.size();
  }

  std::string_view code_;
  std::string_view folder_;
  std::vector<std::size_t> line_starts_{0};
  SourceMap map_;
};

std::optional<SourceMap> SourceMap::Parse(std::string json, std::string_view code,
                                          std::string_view folder) {
  json.erase(0, json.find('{'));  // A byte order mark, or a guard against being run as a script.
  const std::size_t size = json.size();
  json.resize(size + simdjson::SIMDJSON_PADDING);
  json::parser reader;
  json::document document;
  json::object object;
  Parser parser(code, folder);
  if (reader.iterate(json.data(), size, json.size()).get(document) != simdjson::SUCCESS ||
      document.get(object) != simdjson::SUCCESS || !parser.AddAny(object)) {
    return std::nullopt;
  }
  return parser.Take();
}

std::optional<SourceMap::Place> SourceMap::PlaceOf(std::uint32_t position) const {
  const auto next = std::ranges::upper_bound(spans_, position, {}, &Span::position);
  if (next == spans_.begin() || std::prev(next)->line == 0) return std::nullopt;
  return Place{sources_[std::prev(next)->source], std::prev(next)->line};
}

std::string_view SourceMap::OriginalName(std::string_view name, std::uint32_t position) const {
  const auto next = std::ranges::lower_bound(definitions_, position, {}, &Definition::position);
  if (next == definitions_.begin() || std::prev(next)->name != name) return name;
  return std::prev(next)->original;
}

}  // namespace pilotlight::v8
