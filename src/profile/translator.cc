#include "profile/translator.h"

namespace pilotlight {
namespace {

template <class Id, class Copy>
Id Remember(std::vector<Id>& copies, Id id, Copy copy) {
  if (id == Id{}) return id;
  if (Index(id) >= copies.size()) copies.resize(Index(id) + 1);
  if (copies[Index(id)] == Id{}) copies[Index(id)] = copy();
  return copies[Index(id)];
}

}  // namespace

StringId Translator::operator()(StringId id) {
  return Remember(strings_, id, [&] { return to_.AddString(from_[id]); });
}

BinaryId Translator::operator()(BinaryId id) {
  if (id == BinaryId::kNone) return id;
  return to_.AddBinary(Binary{(*this)(from_[id].file_id), (*this)(from_[id].path)});
}

FrameId Translator::operator()(FrameId id) {
  return Remember(frames_, id, [&] {
    Frame frame = from_[id];
    const std::vector<LineText>* named =
        names_ != nullptr && frame.kind == FrameKind::kNative
            ? names_->Find(from_[from_[frame.binary].file_id], frame.address)
            : nullptr;
    if (named != nullptr) {
      line_buffer_ = AddLines(to_, *named);
    } else {
      line_buffer_.assign(frame.lines.begin(), frame.lines.end());
      for (Line& line : line_buffer_) {
        line.function = (*this)(line.function);
        line.file = (*this)(line.file);
      }
    }
    frame.binary = (*this)(frame.binary);
    frame.lines = line_buffer_;
    return to_.AddFrame(frame);
  });
}

StackId Translator::operator()(StackId id) {
  return Remember(stacks_, id, [&] {
    const Stack stack = from_[id];
    frame_buffer_.clear();
    for (const FrameId frame : stack.frames) frame_buffer_.push_back((*this)(frame));
    return to_.AddStack({frame_buffer_, stack.cut});
  });
}

LabelSetId Translator::operator()(LabelSetId id) {
  return Remember(label_sets_, id, [&] {
    std::vector<Label> labels;
    for (const Label label : from_[id])
      labels.push_back({(*this)(label.name), (*this)(label.value)});
    return to_.AddLabels(labels);
  });
}

}  // namespace pilotlight
