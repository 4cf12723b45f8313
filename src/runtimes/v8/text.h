#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtimes/v8/heap.h"

namespace pilotlight::v8 {

bool IsString(const Object& object);

// Some characters of a string: Latin-1, or UTF-16 if `is_wide`.
using TextVisitor = std::function<void(std::string_view bytes, bool is_wide)>;

// Shows the first `longest` characters of a string of any representation, piece by piece. False if
// it could not be read or has moved, and then what was shown means nothing.
bool VisitString(Heap& heap, const Object& string, std::uint32_t longest, const TextVisitor& visit);

// In UTF-8, and cut short if it is very long. Empty for an object that is no string, such as
// `undefined`.
std::optional<std::string> ReadText(Heap& heap, std::uint64_t pointer);

}  // namespace pilotlight::v8
