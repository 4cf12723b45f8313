#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtimes/ruby/objects.h"

namespace pilotlight::ruby {

// An instruction sequence: the code of a method, a block or a file.
struct Sequence {
  std::string label;   // Such as "block in total".
  std::string method;  // The end of that.
  std::string file;
  std::uint32_t first_line = 0;
  std::uint64_t start = 0;  // The address of its instructions.
  std::uint64_t words = 0;
  std::uint64_t lines = 0;  // The address of the table, and its size.
  std::uint32_t line_count = 0;
  std::uint64_t line_index = 0;

  static std::optional<Sequence> Read(const Objects& objects, Object address);
  // `start` as it is now. It changes if other code has taken the address.
  static std::uint64_t StartOf(const Objects& objects, Object address);

  bool Contains(std::uint64_t counter) const { return counter - start <= 8 * words; }
  // The first line if it is unknown.
  std::uint32_t LineAt(const Objects& objects, std::uint64_t counter) const;
};

}  // namespace pilotlight::ruby
