#pragma once

// HotSpot reports each allocation that misses a TLAB to two functions of its class AllocTracer.

#include <optional>
#include <string_view>

#include "unwind/address.h"

namespace pilotlight::symbols {

class ElfFile;

// The names say which arguments they take.
inline constexpr std::string_view kInNewTlabSymbol =
    "_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassPP12HeapWordImplmmP10JavaThread";
inline constexpr std::string_view kOutsideTlabSymbol =
    "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassPP12HeapWordImplmP10JavaThread";

struct AllocTracer {
  ElfAddress in_new_tlab;
  ElfAddress outside_tlab;
};

// Finds them by their code, in a stripped libjvm for x86-64. Nothing unless exactly one pair fits.
std::optional<AllocTracer> FindAllocTracer(const ElfFile& libjvm);

}  // namespace pilotlight::symbols
