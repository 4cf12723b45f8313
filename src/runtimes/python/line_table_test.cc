#include "runtimes/python/line_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace pilotlight::python {
namespace {

using namespace std::string_view_literals;
using LineStarts = std::map<std::uint32_t, std::uint32_t>;  // As dis.findlinestarts gives them.

LineStarts StartsOf(const LineTable& table, std::uint32_t size) {
  LineStarts starts;
  for (std::uint32_t offset = 0; offset < size; offset += 2) {
    if (offset == 0 || table.LineAt(offset) != table.LineAt(offset - 2)) {
      starts[offset] = table.LineAt(offset);
    }
  }
  return starts;
}

// Each version's table for a loop around a call whose last argument is 201 lines further down.
TEST(PythonLineTable, AgreesWithDis) {
  const LineStarts old{{0, 2}, {8, 3}, {12, 204}, {14, 3}, {20, 205}};
  const auto of_3_9 = "\x00\x01\x08\x01\x04\x7f\x00\x4a\x02\x80\x00\xb7\x06\x7f\x00\x4b"sv;
  const auto of_3_10 = "\x08\x01\x04\x01\x00\x7f\x02\x4a\x00\x81\x06\xb6\x00\x7f\x04\x4b"sv;
  const auto of_3_12 =
      "\x80\x00\xd8\x0b\x0c\xf2\x00\x4a\x03\x03\x09\x80\x61\xdc\x04\x05\x80\x61\xf0\x52\x06\x00\x07"
      "\x08\xf5\x53\x06\x49\x03\x05\x09\xf0\x03\x4a\x03\x03\x09\xf0\x56\x06\x00\x0a\x0b\x80\x28"sv;
  EXPECT_EQ(StartsOf(LineTable::Decode(9, of_3_9, 1), 24), old);
  EXPECT_EQ(StartsOf(LineTable::Decode(10, of_3_10, 1), 24), old);
  EXPECT_EQ(StartsOf(LineTable::Decode(12, of_3_12, 1), 44),
            (LineStarts{{0, 1}, {2, 2}, {12, 3}, {24, 204}, {26, 3}, {38, 2}, {40, 205}}));
}

TEST(PythonLineTable, HasNoLineWhereTheCodeHasNone) {
  const LineStarts starts{{0, 8}, {2, 0}, {4, 9}, {6, 0}};
  EXPECT_EQ(StartsOf(LineTable::Decode(10, "\x02\x01\x02\x80\x02\x01", 7), 8), starts);
  EXPECT_EQ(StartsOf(LineTable::Decode(11, "\xe8\x02\xf8\xe8\x02", 7), 8), starts);
}

TEST(PythonLineTable, StaysInProportionToGarbage) {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    std::string bytes(random() % 200, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const LineTable table = LineTable::Decode(9 + round % 3, bytes, random());
    EXPECT_LE(table.bytes(), 8 * (bytes.size() + 1));
    EXPECT_LE(table.LineAt(random() % 1000), INT32_MAX);
  }
}

}  // namespace
}  // namespace pilotlight::python
