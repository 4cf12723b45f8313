#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

#include "base/text.h"

namespace pilotlight::symbols {

LineTable::LineTable(Dwarf_Die& unit, NameIndexBuilder& index)
    : index_(index), directory_(TextAttribute(unit, DW_AT_comp_dir)), rows_(1) {
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) != 0) return;
  dwarf_getsrcfiles(&unit, &files_, nullptr);
  rows_.reserve(count + 1);
  const char* last_path = nullptr;
  TextRef last_file = 0;
  for (std::size_t number = 0; number < count; ++number) {
    Dwarf_Line* line = dwarf_onesrcline(lines, number);
    Row row;
    bool is_end = false;
    dwarf_lineaddr(line, &row.address);
    dwarf_lineendsequence(line, &is_end);
    if (!is_end) {
      int source_line = 0;
      dwarf_lineno(line, &source_line);
      const char* path = dwarf_linesrc(line, nullptr, nullptr);
      if (std::exchange(last_path, path) != path) last_file = AddPath(path);
      row.file = last_file;
      row.line = source_line;
    }
    if (rows_.back().address == row.address) rows_.pop_back();  // It covers no instruction.
    rows_.push_back(row);
  }
}

std::span<const LineTable::Row> LineTable::RowsIn(AddressRange range) const {
  const auto first = std::prev(std::ranges::upper_bound(rows_, range.start, {}, &Row::address));
  return {first, std::find_if(first + 1, rows_.end(),
                              [&](const Row& row) { return row.address >= range.end; })};
}

TextRef LineTable::File(std::uint64_t number) {
  return AddPath(dwarf_filesrc(files_, number, nullptr, nullptr));
}

TextRef LineTable::AddPath(const char* path) {
  if (path == nullptr || path == std::string_view("???")) return 0;  // libdw's "no file".
  const auto [known, is_new] = paths_.try_emplace(path);
  if (is_new) known->second = index_.AddText(SourcePath(directory_, path));
  return known->second;
}

std::string SourcePath(std::string_view directory, std::string_view path) {
  // libdw has joined the two already if the file is in that very directory.
  const bool is_joined =
      path.starts_with('/') || directory.empty() ||
      (path.starts_with(directory) && path.substr(directory.size()).starts_with('/'));
  const std::string joined = is_joined ? std::string(path) : fmt::format("{}/{}", directory, path);
  std::vector<std::string> parts;
  for (const std::string_view part : SplitText(joined, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != ".") {
      parts.emplace_back(part);
    }
  }
  return (joined.starts_with('/') ? "/" : "") + JoinText(parts, "/");
}

}  // namespace pilotlight::symbols
