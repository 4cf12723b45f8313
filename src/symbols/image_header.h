#pragma once

#include <string_view>

#include "base/bytes.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// Serializes all of an Image but its unwind table, which follows. The end is aligned to 8.
void WriteImageHeader(const Image& image, ByteWriter& writer);
Result<Image> ReadImageHeader(ByteReader& reader);

// File ids become parts of paths, so those from outside are checked.
bool IsFileId(std::string_view text);

}  // namespace pilotlight::symbols
