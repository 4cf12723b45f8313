#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Names the function that an entry is an instance of, as its demangled symbol would.
class FunctionNames {
 public:
  explicit FunctionNames(NameIndexBuilder& index) : index_(index) {}

  // Fills in the name and the start line.
  FunctionBody::Scope Describe(Dwarf_Die& instance);

 private:
  std::string NameOf(Dwarf_Die function, int depth);
  std::string Qualifiers(Dwarf_Die& entry, int depth);
  const std::vector<Dwarf_Die>& ChildrenOf(Dwarf_Die& parent);

  NameIndexBuilder& index_;
  // Both by an entry's address in memory, which is unique across the files.
  std::unordered_map<const void*, FunctionBody::Scope> described_;
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
};

// Whether it is a class or the like, which may hold functions.
bool IsRecordTag(int tag);

// Whether the unit's language has neither namespaces nor methods.
bool IsPlainC(Dwarf_Die& unit);

}  // namespace pilotlight::symbols
