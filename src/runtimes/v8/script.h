#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/v8/heap.h"
#include "runtimes/v8/source_map.h"

namespace pilotlight::v8 {

// Where a source's lines start, in two bytes a line. V8 makes its own table only when it needs one.
class LineTable {
 public:
  // Takes the source in order: Latin-1, or UTF-16 if `is_wide`.
  void Append(std::string_view bytes, bool is_wide);

  // From 1. Zero past what was appended.
  std::uint32_t LineAt(std::uint32_t position) const;

  std::size_t MemoryBytes() const { return 2 * low_bits_.capacity(); }

 private:
  void AppendCharacter(char16_t character);
  void AddBreak(std::uint32_t position);

  std::vector<std::uint16_t> low_bits_;      // Of each line break's position.
  std::vector<std::uint32_t> first_breaks_;  // For each 65,536 positions, an index into those.
  std::uint32_t size_ = 0;
  bool after_return_ = false;
  bool is_full_ = false;
};

struct Script {
  std::string file;
  std::int32_t line_offset = 0;
  LineTable lines;
  std::shared_ptr<const SourceMap> source_map;  // May be null.

  static std::int32_t IdOf(const Object& script);
  // Without `with_lines`, or if its source cannot be read, all its lines are zero.
  static std::optional<Script> Read(Heap& heap, const Object& script, bool with_lines);

  // The one that its last comment names or holds, if any.
  std::shared_ptr<const SourceMap> ReadSourceMap(Heap& heap, const Object& script, int pid) const;

  // In the original source, if the map has that place.
  SourceMap::Place PlaceOf(std::uint32_t position) const;
};

}  // namespace pilotlight::v8
