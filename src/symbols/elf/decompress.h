#pragma once

// Each function gives nothing for damaged input. The sandbox's memory limit bounds the output.

#include <string>
#include <string_view>

namespace pilotlight::symbols {

// A section with SHF_COMPRESSED: zlib or zstd. libelf 0.188 lacks zstd, and its zlib is slower.
std::string DecompressSection(std::string_view stored, bool is_64_bit);

// A ".zdebug_" section.
std::string DecompressOldSection(std::string_view stored);

std::string DecompressXz(std::string_view stored);

}  // namespace pilotlight::symbols
