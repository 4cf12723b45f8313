#pragma once

#include <vector>

#include "symbols/go/go_table.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Adds the functions in `piece`, with their inlined calls and lines. Returns the ranges of all
// functions, ascending.
std::vector<AddressRange> AddGoNames(const GoTable& table, AddressRange piece,
                                     NameIndexBuilder& index);

}  // namespace pilotlight::symbols
