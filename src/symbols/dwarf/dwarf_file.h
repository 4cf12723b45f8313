#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "symbols/elf/binary_parts.h"

namespace pilotlight::symbols {

// libdw's view of a binary's DWARF. It keeps all that it has parsed until it is destroyed.
class DwarfFile {
 public:
  explicit DwarfFile(BinaryParts& binary);

  // Null if the binary has no DWARF that can be read.
  Dwarf* handle() const { return main_.get(); }

  // The unit's entry in its .dwo file if it has one, else the entry itself.
  Dwarf_Die WithSplitUnit(Dwarf_Die unit) const;

  // Appends the entry's addresses, but for those of code that the linker discarded.
  void AppendRanges(Dwarf_Die& entry, std::vector<AddressRange>& ranges) const;

 private:
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;
  static Handle Begin(const ElfFile* file);

  BinaryParts& binary_;
  Handle supplementary_;
  Handle main_;
};

// An attribute of the entry itself. Empty or zero if it is absent.
std::string_view TextAttribute(Dwarf_Die& entry, unsigned name);
std::uint64_t NumberAttribute(Dwarf_Die& entry, unsigned name);

template <class Visit>
void ForEachChild(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

}  // namespace pilotlight::symbols
