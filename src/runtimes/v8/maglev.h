#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/v8/heap.h"

namespace pilotlight::v8 {

// Maglev records no source positions. But at each call, and at each check that can fail, it says
// which interpreted frames to build should the code be given up there.
class MaglevPoints {
 public:
  struct Frame {
    std::int32_t literal = 0;  // Where its function is among the code's literals.
    std::int32_t bytecode_offset = 0;

    bool operator==(const Frame&) const = default;
  };

  // `data` is the deoptimisation data of the code at `start`, which `metadata_size` bytes follow.
  static std::optional<MaglevPoints> Read(Heap& heap, const Object& data, std::uint64_t start,
                                          std::uint32_t size, std::uint32_t metadata_size);

  // Outermost first. Between two points, only the frames that both are in.
  std::vector<Frame> FramesAt(const Layout& layout, std::uint64_t offset) const;

  std::size_t MemoryBytes() const { return translations_.size() + points_.size() * sizeof(Point); }

 private:
  struct Point {
    std::uint32_t end;          // The offset after its instruction.
    std::uint32_t translation;  // An offset into `translations_`.
  };

  std::vector<Point> points_;  // Ascending.
  std::string translations_;
};

// The frames of the translation at `start`. None if it is malformed.
std::vector<MaglevPoints::Frame> Translate(const Layout& layout, std::string_view translations,
                                           std::size_t start);

}  // namespace pilotlight::v8
