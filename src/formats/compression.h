#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight {

// Whether the bytes begin as gzip or zstd does.
bool IsCompressed(std::string_view bytes);

// Expands gzip or zstd, of one member or several. More than `limit` bytes is a kTooLarge error.
Result<std::string> Expand(std::string_view bytes, std::size_t limit);

// As Expand, for a zstd stream that was flushed but may never have been ended.
Result<std::string> ExpandOpenZstd(std::string_view bytes, std::size_t limit);

std::string Gzip(std::string_view bytes);

}  // namespace pilotlight
