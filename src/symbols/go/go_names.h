#pragma once

#include <vector>

#include "symbols/go/go_table.h"
#include "symbols/index/name_index_builder.h"

namespace pilotlight::symbols {

// Adds every function with its inlined calls and lines. Returns their ranges, ascending.
std::vector<AddressRange> AddGoNames(const GoTable& table, NameIndexBuilder& index);

}  // namespace pilotlight::symbols
