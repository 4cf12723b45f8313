#pragma once

#include <string>
#include <vector>

#include "terminal/terminal.h"

namespace pilotlight {

// Aligned columns that fit the terminal. Names are shortened first, but not beyond use; then the
// columns that can be spared go.
class Table {
 public:
  enum class Kind {
    kNumber,  // Aligned right.
    kText,
    // At most one column may be of these two, which give way.
    kName,  // Shortened in the middle.
    kCode,  // Cut at the end.
  };
  struct Column {
    std::string title;
    Kind kind = Kind::kNumber;
    int spare = 0;  // If positive the column may be left out, the highest first.
  };
  struct Cell {
    std::string text;
    Tone tone = Tone::kPlain;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // One cell per column. A column whose cells are all empty is left out.
  void Add(std::vector<Cell> row);
  void Print(Terminal& terminal) const;

 private:
  std::vector<std::size_t> FitWidths(std::size_t available) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace pilotlight
