#pragma once

// The notes of reader.h, unpacked.

#include <cstdint>
#include <span>

#include "capture/runtimes/v8/reader.h"

namespace pilotlight::v8 {

static_assert(sizeof(V8Cursor) <= sizeof(NoteTaker::memory));

// A SharedFunctionInfo as it was at some time.
struct FunctionId {
  std::uint64_t shared = 0;  // Tagged. Zero if unknown.
  std::uint32_t stamp = 0;

  bool operator==(const FunctionId&) const = default;
};

struct Note {
  V8NoteKind kind = kV8Other;
  std::uint64_t address = 0;
  FunctionId function;
  std::uint32_t detail = 0;

  bool operator==(const Note&) const = default;

  // Removes the first note from `words`. Without one, its kind is kV8Other.
  static Note Take(std::span<const std::uint64_t>& words) {
    if (words.size() < kV8NoteWords) {
      words = {};
      return {};
    }
    const std::uint64_t kind = words[0] >> kV8KindShift;
    const Note note{kind <= kV8Full ? static_cast<V8NoteKind>(kind) : kV8Other,
                    words[0] ^ kind << kV8KindShift,
                    {words[1], static_cast<std::uint32_t>(words[2] >> 32)},
                    static_cast<std::uint32_t>(words[2])};
    words = words.subspan(kV8NoteWords);
    return note;
  }
};

struct NoteHash {
  std::size_t operator()(const FunctionId& id) const { return id.shared * 31 + id.stamp; }
  std::size_t operator()(const Note& note) const {
    return ((*this)(note.function) * 31 + note.address) * 31 + note.detail;
  }
};

}  // namespace pilotlight::v8
