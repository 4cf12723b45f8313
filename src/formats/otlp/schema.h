#pragma once

// The field numbers of OTLP's profiles.proto from 1.10 on, and the names of its attributes.

#include <array>
#include <string_view>

#include "profile/labels.h"

namespace pilotlight::otlp {

namespace request {
enum { kResourceProfiles = 1, kDictionary = 2 };
}
namespace table {
enum {
  kMappings = 1,
  kLocations = 2,
  kFunctions = 3,
  kLinks = 4,
  kStrings = 5,
  kAttributes = 6,
  kStacks = 7,
};
}  // namespace table
namespace resource_profiles {
enum { kResource = 1, kScopeProfiles = 2 };
}
namespace resource {
enum { kAttributes = 1 };
}
namespace scope_profiles {
enum { kProfiles = 2 };
}
namespace profile {
enum {
  kSampleType = 1,
  kSamples = 2,
  kTime = 3,
  kDuration = 4,
  kPeriodType = 5,
  kPeriod = 6,
  kPayloadFormat = 9,
  kPayload = 10,
  kAttributes = 11,
};
}  // namespace profile
namespace sample {
enum { kStack = 1, kAttributes = 2, kLink = 3, kValues = 4, kTimes = 5 };
}
namespace stack {
enum { kLocations = 1 };
}
namespace location {
enum { kMapping = 1, kAddress = 2, kLines = 3, kAttributes = 4 };
}
namespace line {
enum { kFunction = 1, kNumber = 2 };
}
namespace function {
enum { kName = 1, kSystemName = 2, kFile = 3, kStartLine = 4 };
}
namespace mapping {
enum { kStart = 1, kLimit = 2, kOffset = 3, kPath = 4, kAttributes = 5 };
}
namespace link {
enum { kTraceId = 1, kSpanId = 2 };
}
namespace value_type {
enum { kType = 1, kUnit = 2 };
}
// In the dictionary the key is an index. In a resource it is text, or else kKeyIndex is.
namespace attribute {
enum { kKey = 1, kValue = 2, kKeyIndex = 3 };
}
namespace any_value {
enum { kText = 1, kBool = 2, kInteger = 3, kDouble = 4, kBytes = 7, kTextIndex = 8 };
}

inline constexpr std::string_view kBuildIdKey = "process.executable.build_id.gnu";
inline constexpr std::string_view kFrameTypeKey = "profile.frame.type";
// Ours: the number of samples behind a value, where the period does not tell it.
inline constexpr std::string_view kCountKey = "pilotlight.samples";
inline constexpr std::string_view kSpanLabel = "span_id";
inline constexpr std::string_view kTraceLabel = "trace_id";

struct Convention {
  std::string_view key;
  std::string_view label;
};
inline constexpr auto kConventions = std::to_array<Convention>({
    {"service.name", labels::kService},
    {"service.version", labels::kVersion},
    {"host.name", labels::kHost},
    {"container.id", labels::kContainer},
    {"process.executable.name", labels::kExe},
    {"process.pid", labels::kPid},
    {"thread.id", labels::kTid},
    {"thread.name", labels::kThread},
});

}  // namespace pilotlight::otlp
