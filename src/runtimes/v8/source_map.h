#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pilotlight::v8 {

// Of a source map (ECMA-426), only what a profile needs: lines, and the names of functions.
// Positions count UTF-16 units from the start of the generated code, as V8's do.
class SourceMap {
 public:
  // `code` has a byte for each unit. Relative sources start from `folder`.
  static std::optional<SourceMap> Parse(std::string json, std::string_view code,
                                        std::string_view folder);

  struct Place {
    std::string_view file;
    std::uint32_t line = 0;  // From 1.
  };
  // Nothing for what the bundler added.
  std::optional<Place> PlaceOf(std::uint32_t position) const;

  // What a minifier has made `name` of, for the function whose parameters start there.
  std::string_view OriginalName(std::string_view name, std::uint32_t position) const;

  std::size_t MemoryBytes() const { return bytes_; }

 private:
  class Parser;

  struct Span {  // Up to the next.
    std::uint32_t position, source, line;
  };
  struct Definition {
    std::uint32_t position;
    std::string name, original;
  };

  std::vector<std::string> sources_;
  std::vector<Span> spans_;
  std::vector<Definition> definitions_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
