#include "symbols/dwarf/function_names.h"

#include <dwarf.h>

#include "symbols/elf/demangle.h"

namespace pilotlight::symbols {
namespace {

constexpr int kLongestChain = 16;  // Of references between entries; damaged ones may loop.

bool Follow(Dwarf_Die& entry, unsigned reference) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&entry, reference, &attribute), &target) == nullptr)
    return false;
  entry = target;
  return true;
}

// The entry that stands in the namespace or class where the source declares it.
Dwarf_Die DeclarationOf(Dwarf_Die entry) {
  for (int step = 0; step < kLongestChain; ++step) {
    if (!Follow(entry, DW_AT_abstract_origin) && !Follow(entry, DW_AT_specification)) break;
  }
  return entry;
}

std::string_view InheritedText(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text == nullptr ? "" : text;
}

std::string_view ScopeName(Dwarf_Die scope) {
  Follow(scope, DW_AT_signature);
  const std::string_view name = InheritedText(scope, DW_AT_name);
  if (!name.empty()) return name;
  return dwarf_tag(&scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

}  // namespace

bool IsRecordTag(int tag) {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

bool IsPlainC(Dwarf_Die& unit) {
  const int language = dwarf_srclang(&unit);
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11;
}

FunctionBody::Scope FunctionNames::Describe(Dwarf_Die& instance) {
  Dwarf_Die function = instance;
  if (dwarf_tag(&instance) == DW_TAG_inlined_subroutine) Follow(function, DW_AT_abstract_origin);
  const auto [known, is_new] = described_.try_emplace(function.addr);
  if (is_new) {
    int line = 0;
    dwarf_decl_line(&function, &line);
    known->second = {index_.AddText(NameOf(function, 0)), static_cast<std::uint32_t>(line)};
  }
  return known->second;
}

std::string FunctionNames::NameOf(Dwarf_Die function, int depth) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const std::string_view symbol = InheritedText(function, attribute);
    if (IsMangled(symbol)) return FunctionName(symbol);
  }
  // GCC gives no symbol for what is local to a unit, such as a lambda.
  const std::string_view name = InheritedText(function, DW_AT_name);
  if (name.empty()) return {};
  Dwarf_Die declaration = DeclarationOf(function);
  std::string qualifiers = Qualifiers(declaration, depth);
  if (constexpr std::string_view kUnnamed = "{unnamed type}::";
      name.starts_with("operator()") && qualifiers.ends_with(kUnnamed)) {
    qualifiers.replace(qualifiers.size() - kUnnamed.size(), kUnnamed.size(), "{lambda}::");
  }
  return qualifiers.append(name);
}

// Entries do not point to their parents, but each lies between its parent and the next sibling of
// that.
std::string FunctionNames::Qualifiers(Dwarf_Die& entry, int depth) {
  std::string qualifiers;
  Dwarf_Die scope;
  if (depth > kLongestChain || dwarf_diecu(&entry, &scope, nullptr, nullptr) == nullptr ||
      IsPlainC(scope)) {
    return qualifiers;
  }
  for (;;) {
    const std::vector<Dwarf_Die>& children = ChildrenOf(scope);
    const auto after = std::ranges::upper_bound(children, entry.addr, {}, &Dwarf_Die::addr);
    if (after == children.begin() || std::prev(after)->addr == entry.addr) return qualifiers;
    scope = *std::prev(after);
    const int tag = dwarf_tag(&scope);
    if (tag == DW_TAG_subprogram) {
      qualifiers = NameOf(scope, depth + 1) + "::";
    } else if (IsRecordTag(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module) {
      if (Dwarf_Die declaration = DeclarationOf(scope); declaration.addr != scope.addr) {
        qualifiers = Qualifiers(declaration, depth + 1);
      }
      qualifiers.append(ScopeName(scope)).append("::");
    }
  }
}

const std::vector<Dwarf_Die>& FunctionNames::ChildrenOf(Dwarf_Die& parent) {
  const auto [known, is_new] = children_.try_emplace(parent.addr);
  std::vector<Dwarf_Die>& children = known->second;
  if (is_new) ForEachChild(parent, [&](Dwarf_Die& child) { children.push_back(child); });
  return children;
}

}  // namespace pilotlight::symbols
