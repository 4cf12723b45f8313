#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/dictionary.h"

namespace pilotlight {

// A Line in plain text, apart from any dictionary.
struct LineText {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t start_line = 0;

  bool operator==(const LineText&) const = default;
};

struct NamedAddress {
  std::uint64_t address = 0;
  std::vector<LineText> lines;  // The real function first, then each one inlined into it.

  bool operator==(const NamedAddress&) const = default;
};

// Names for the native frames of one binary, found after its samples were written.
struct Names {
  std::string file_id;
  std::vector<NamedAddress> addresses;

  bool operator==(const Names&) const = default;
};

// Late names by binary and address. A newer name replaces an older one; an empty one is ignored.
class NameTable {
 public:
  void Add(const Names& names);
  const std::vector<LineText>* Find(std::string_view file_id, std::uint64_t address) const;
  bool empty() const { return binaries_.empty(); }

 private:
  std::map<std::string, std::map<std::uint64_t, std::vector<LineText>>, std::less<>> binaries_;
};

// Adds the lines' strings to `dictionary`. All but the first line are marked as inlined.
std::vector<Line> AddLines(Dictionary& dictionary, std::span<const LineText> lines);

}  // namespace pilotlight
