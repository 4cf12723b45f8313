#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pilotlight::store {

// Both make one zstd frame with its size and a checksum.

// For names and stacks, which repeat. `thorough` is for what is written once and kept long.
std::string CompressText(std::string_view bytes, bool thorough = false);
// For columns of numbers, which seldom repeat but each have their own distribution.
std::string CompressColumns(std::span<const std::string_view> columns);

// False if the frame is damaged or holds more than `limit` bytes.
bool Decompress(std::string_view frame, std::size_t limit, std::string& bytes);

}  // namespace pilotlight::store
