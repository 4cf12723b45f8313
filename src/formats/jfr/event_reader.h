#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "formats/importer.h"
#include "formats/jfr/chunk.h"
#include "formats/jfr/contexts.h"

namespace pilotlight::jfr {

// Reads where one chunk's events happened: their stacks and their labels.
class EventReader {
 public:
  EventReader(Chunk& chunk, const Contexts& contexts, Importer& importer)
      : chunk_(chunk), contexts_(contexts), importer_(importer) {}

  StackId StackOf(const Object& event);
  // Its thread, what Pyroscope's agent attached, and the class of the lock that it waited for.
  LabelSetId LabelsOf(const Object& event);

 private:
  FrameId FrameOf(const Object& frame);
  std::string ClassName(const Object& owner, std::string_view field);

  Chunk& chunk_;
  const Contexts& contexts_;
  Importer& importer_;
  // Each by the keys and numbers that it was made from.
  std::map<std::uint64_t, StackId> stacks_;
  std::map<std::array<std::uint64_t, 3>, FrameId> frames_;
  std::map<std::array<std::uint64_t, 7>, LabelSetId> label_sets_;
};

}  // namespace pilotlight::jfr
