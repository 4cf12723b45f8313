#pragma once

#include <string_view>

#include "base/bytes.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// Everything of an Image but its table, as it travels from the worker. Ends aligned to 8.
void WriteIdentity(const Image& image, ByteWriter& writer);
Result<Image> ReadIdentity(ByteReader& reader);

// File ids become parts of paths, so those from outside are checked.
bool IsFileId(std::string_view text);

}  // namespace pilotlight::symbols
