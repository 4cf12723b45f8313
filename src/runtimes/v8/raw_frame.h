#pragma once

// The output of reader.h, unpacked.

#include <cstdint>
#include <span>

#include "runtimes/v8/reader.h"

namespace pilotlight::v8 {

static_assert(sizeof(V8Cursor) <= sizeof(ReaderContext::memory));

// A SharedFunctionInfo as it was at some time.
struct FunctionId {
  std::uint64_t shared = 0;  // Tagged. Zero if unknown.
  std::uint32_t stamp = 0;

  bool operator==(const FunctionId&) const = default;
};

struct RawFrame {
  V8FrameKind kind = kV8Other;
  std::uint64_t address = 0;
  FunctionId function;
  std::uint32_t detail = 0;

  bool operator==(const RawFrame&) const = default;

  // Removes the first frame from `words`. Without one, its kind is kV8Other.
  static RawFrame Take(std::span<const std::uint64_t>& words) {
    if (words.size() < kV8FrameWords) {
      words = {};
      return {};
    }
    const std::uint64_t kind = words[0] >> kV8KindShift;
    const RawFrame raw{kind <= kV8Full ? static_cast<V8FrameKind>(kind) : kV8Other,
                       words[0] ^ kind << kV8KindShift,
                       {words[1], static_cast<std::uint32_t>(words[2] >> 32)},
                       static_cast<std::uint32_t>(words[2])};
    words = words.subspan(kV8FrameWords);
    return raw;
  }
};

struct RawFrameHash {
  std::size_t operator()(const FunctionId& id) const { return id.shared * 31 + id.stamp; }
  std::size_t operator()(const RawFrame& raw) const {
    return ((*this)(raw.function) * 31 + raw.address) * 31 + raw.detail;
  }
};

}  // namespace pilotlight::v8
