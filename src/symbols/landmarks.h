#pragma once

#include "symbols/elf/binary_parts.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {

// The symbols and sections by which capture finds its way around a language's runtime.
Image::Landmarks FindLandmarks(BinaryParts& binary);

}  // namespace pilotlight::symbols
