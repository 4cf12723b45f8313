#pragma once

#include <cstdint>

namespace pilotlight::python {

// The offsets that only user space needs. Zero stands for a field that the version lacks.
struct ObjectLayout {
  std::uint16_t type_keys;  // The keys that the instances of a class share.
  std::uint16_t function_name;
  std::uint16_t generator_frame;  // A pointer up to 3.10, then the frame itself.
  std::uint16_t generator_state;
  std::uint16_t frame_top;  // A pointer in 3.9 and 3.14, else a count.
  std::uint16_t frame_blocks;
  std::uint16_t code_local_count;
  std::uint16_t thread_tasks;
};

// For a version that FixedLayout knows.
ObjectLayout ObjectLayoutOf(std::uint64_t minor);

}  // namespace pilotlight::python
