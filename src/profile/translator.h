#pragma once

#include <vector>

#include "profile/dictionary.h"
#include "profile/names.h"

namespace pilotlight {

// Copies entries from one dictionary into another, each at most once. Both must outlive it.
class Translator {
 public:
  // With `names`, the native frames that it covers get its lines on the way.
  Translator(const Dictionary& from, Dictionary& to, const NameTable* names = nullptr)
      : from_(from), to_(to), names_(names) {}

  StringId operator()(StringId id);
  BinaryId operator()(BinaryId id);
  FrameId operator()(FrameId id);
  StackId operator()(StackId id);
  LabelSetId operator()(LabelSetId id);

 private:
  const Dictionary& from_;
  Dictionary& to_;
  const NameTable* names_;
  // By the id in `from_`; zero until copied.
  std::vector<StringId> strings_;
  std::vector<FrameId> frames_;
  std::vector<StackId> stacks_;
  std::vector<LabelSetId> label_sets_;
  std::vector<Line> line_buffer_;
  std::vector<FrameId> frame_buffer_;
};

}  // namespace pilotlight
