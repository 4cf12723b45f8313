#pragma once

#include <string_view>

#include "formats/importer.h"
#include "formats/write.h"

namespace pilotlight {

// A type is named after its unit, and a profile's name becomes the label `thread`.
bool IsSpeedscope(std::string_view text);
Result<> ReadSpeedscope(std::string_view text, Importer& importer);

// One sampled profile that holds each stack once.
Result<Exported> WriteSpeedscope(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
