#include "terminal/table.h"

#include <algorithm>
#include <cassert>

#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kGap = "  ";
constexpr std::size_t kUsefulNameWidth = 32;

}  // namespace

void Table::Add(std::vector<Cell> row) {
  assert(row.size() == columns_.size());
  for (Cell& cell : row) cell.text = Printable(cell.text);
  rows_.push_back(std::move(row));
}

// A width of zero leaves a column out.
std::vector<std::size_t> Table::FitWidths(std::size_t available) const {
  std::vector<std::size_t> widths(columns_.size());
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    for (const auto& row : rows_) widths[at] = std::max(widths[at], DisplayWidth(row[at].text));
    if (widths[at] > 0) widths[at] = std::max(widths[at], DisplayWidth(columns_[at].title));
  }
  const auto gives_way = [](const Column& column) { return column.kind >= Kind::kName; };
  const std::size_t name = std::ranges::find_if(columns_, gives_way) - columns_.begin();
  const std::size_t name_width = name < widths.size() ? widths[name] : 0;
  while (true) {
    std::size_t others = 0;
    std::size_t sparest = 0;
    int highest = 0;
    for (std::size_t at = 0; at < widths.size(); ++at) {
      if (widths[at] == 0 || at == name) continue;
      others += widths[at] + kGap.size();
      if (columns_[at].spare > highest) highest = columns_[sparest = at].spare;
    }
    if (highest == 0 || others + std::min(name_width, kUsefulNameWidth) <= available) {
      const std::size_t left = std::max(available, others + kUsefulNameWidth / 4) - others;
      if (name_width > left) widths[name] = left;
      return widths;
    }
    widths[sparest] = 0;
  }
}

void Table::Print(Terminal& terminal) const {
  if (rows_.empty()) return;
  const std::vector<std::size_t> widths = FitWidths(terminal.width());
  const auto print = [&](const std::vector<Cell>& row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (widths[at] == 0) continue;
      const std::string text =
          (columns_[at].kind == Kind::kCode ? CutEnd : Shorten)(row[at].text, widths[at]);
      const std::string padding(widths[at] - DisplayWidth(text), ' ');
      if (columns_[at].kind == Kind::kNumber) {
        terminal.Write(padding).Write(text, row[at].tone).Write(kGap);
      } else {
        terminal.Write(text, row[at].tone);
        if (at + 1 < row.size()) terminal.Write(padding).Write(kGap);
      }
    }
    terminal.EndLine();
  };
  std::vector<Cell> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back({column.title, Tone::kFaint});
  print(titles);
  for (const auto& row : rows_) print(row);
}

}  // namespace pilotlight
