#pragma once

// OpenTelemetry's profiles: ProfilesData, or an export request, which is laid out the same.

#include <string_view>

#include "formats/importer.h"
#include "formats/write.h"

namespace pilotlight {

// Versions 1.8 and later. The message does not say which it is, and a sample's fields were
// renumbered in 1.10; where its content cannot tell, it is refused.
bool IsOtlp(std::string_view bytes);
Result<> ReadOtlp(std::string_view bytes, Importer& importer);

bool IsOtlpJson(std::string_view text);
Result<> ReadOtlpJson(std::string_view text, Importer& importer);

// Protobuf, in the layout of 1.10 and later, with a resource per service.
Result<Exported> WriteOtlp(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
