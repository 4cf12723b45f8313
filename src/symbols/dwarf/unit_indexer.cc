#include "symbols/dwarf/unit_indexer.h"

#include <dwarf.h>

#include "symbols/dwarf/line_table.h"

namespace pilotlight::symbols {
namespace {

constexpr int kDeepestNesting = 1000;  // Bounds the recursion.

struct ScopeRange {
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t scope;
};

struct Function {
  FunctionBody body;
  std::vector<AddressRange> ranges;
  std::vector<ScopeRange> scope_ranges;
};

// Where in the tree of entries the walk is.
struct Place {
  Function* function = nullptr;  // Null outside a function that has code.
  std::uint32_t scope = 0;
  int depth = 0;
};

class UnitIndexer {
 public:
  UnitIndexer(const DwarfFile& dwarf, Dwarf_Die& unit, FunctionNames& names,
              NameIndexBuilder& index)
      : dwarf_(dwarf), names_(names), index_(index), lines_(unit, index) {}

  void Run(Dwarf_Die& unit) {
    Dwarf_Die root = dwarf_.WithSplitUnit(unit);
    has_methods_ = !IsPlainC(root);
    VisitChildren(root, {});
    AddRemainingLines(unit);
  }

 private:
  // Assembly, thunks and functions that the compiler merged have lines, but no entry.
  void AddRemainingLines(Dwarf_Die& unit) {
    std::vector<ScopeRange> parts;
    ranges_.clear();
    dwarf_.AppendRanges(unit, ranges_);
    parts.reserve(ranges_.size() + described_.size());
    for (const auto& [start, end] : ranges_) parts.emplace_back(start, end, 0);
    for (const auto& [start, end] : described_) parts.emplace_back(start, end, 1);
    for (const ScopeRange& part : Flatten(std::move(parts))) {
      const AddressRange range{part.start, part.end};
      if (part.scope != 0 || lines_.RowsIn(range).back().address < range.start) continue;
      Function rest{.body = {.scopes = {{}}}, .ranges = {range}, .scope_ranges = {part}};
      Add(rest);
    }
  }

  void VisitChildren(Dwarf_Die& parent, Place place) {
    if (++place.depth > kDeepestNesting) return;
    ForEachChild(parent, [&](Dwarf_Die& entry) {
      const int tag = dwarf_tag(&entry);
      if (tag == DW_TAG_subprogram) {
        VisitFunction(entry, place.depth);
      } else if (tag == DW_TAG_inlined_subroutine && place.function != nullptr) {
        VisitInlinedCall(entry, place);
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                 tag == DW_TAG_try_block || tag == DW_TAG_catch_block ||
                 (has_methods_ && IsRecordTag(tag))) {
        VisitChildren(entry, place);
      }
    });
  }

  void VisitFunction(Dwarf_Die& entry, int depth) {
    Function function;
    if (dwarf_hasattr(&entry, DW_AT_low_pc) != 0 || dwarf_hasattr(&entry, DW_AT_ranges) != 0) {
      dwarf_.AppendRanges(entry, function.ranges);
    }
    if (function.ranges.empty()) {
      // A function that was inlined everywhere may still hold one that was not, such as a lambda.
      if (dwarf_hasattr(&entry, DW_AT_declaration) == 0) VisitChildren(entry, {.depth = depth});
      return;
    }
    described_.insert(described_.end(), function.ranges.begin(), function.ranges.end());
    function.body.scopes.push_back(names_.Describe(entry));
    for (const AddressRange& range : function.ranges)
      function.scope_ranges.emplace_back(range.start, range.end, 0);
    VisitChildren(entry, {&function, 0, depth});
    Add(function);
  }

  void VisitInlinedCall(Dwarf_Die& entry, Place place) {
    FunctionBody::Scope scope = names_.Describe(entry);
    scope.parent = place.scope;
    if (dwarf_hasattr(&entry, DW_AT_call_file) != 0)
      scope.call_file = lines_.File(NumberAttribute(entry, DW_AT_call_file));
    scope.call_line = NumberAttribute(entry, DW_AT_call_line);
    place.scope = place.function->body.scopes.size();
    place.function->body.scopes.push_back(scope);
    ranges_.clear();
    dwarf_.AppendRanges(entry, ranges_);
    for (const AddressRange& range : ranges_) {
      place.function->scope_ranges.emplace_back(range.start, range.end, place.scope);
    }
    VisitChildren(entry, place);
  }

  void Add(Function& function) {
    std::vector<FunctionBody::Row>& rows = function.body.rows;
    for (const auto& [start, end, scope] : Flatten(std::move(function.scope_ranges))) {
      for (const auto& [address, file, line] : lines_.RowsIn({start, end})) {
        const bool repeats = !rows.empty() && rows.back().scope == scope &&
                             rows.back().file == file && rows.back().line == line;
        if (!repeats) rows.emplace_back(std::max(address, start), scope, file, line);
      }
    }
    index_.AddFunction(function.ranges, function.body);
  }

  const DwarfFile& dwarf_;
  FunctionNames& names_;
  NameIndexBuilder& index_;
  LineTable lines_;
  bool has_methods_ = false;
  std::vector<AddressRange> described_;
  std::vector<AddressRange> ranges_;  // Reused between calls.
};

}  // namespace

void IndexUnit(const DwarfFile& dwarf, Dwarf_Die unit, FunctionNames& names,
               NameIndexBuilder& index) {
  UnitIndexer(dwarf, unit, names, index).Run(unit);
}

}  // namespace pilotlight::symbols
