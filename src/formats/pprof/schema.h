#pragma once

// The field numbers of pprof's profile.proto.
namespace pilotlight::pprof {

namespace profile {
enum {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
};
}  // namespace profile
namespace value_type {
enum { kType = 1, kUnit = 2 };
}
namespace sample {
enum { kLocation = 1, kValue = 2, kLabel = 3 };
}
namespace label {
enum { kKey = 1, kText = 2, kNumber = 3 };
}
namespace mapping {
enum {
  kId = 1,
  kStart = 2,
  kLimit = 3,
  kOffset = 4,
  kPath = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFileNames = 8,
  kHasLineNumbers = 9,
  kHasInlineFrames = 10,
};
}  // namespace mapping
namespace location {
enum { kId = 1, kMapping = 2, kAddress = 3, kLine = 4 };
}
namespace line {
enum { kFunction = 1, kNumber = 2 };
}
namespace function {
enum { kId = 1, kName = 2, kSystemName = 3, kFile = 4, kStartLine = 5 };
}

}  // namespace pilotlight::pprof
