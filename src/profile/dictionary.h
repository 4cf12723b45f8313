#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "profile/frame.h"

namespace pilotlight {

// Holds each string, binary, frame, stack and label set once. Adding what is already there returns
// its id, so equal ids mean equal content. Views stay valid for the dictionary's life, across
// moves too. Any number of threads may read while none adds.
class Dictionary {
 public:
  Dictionary();
  Dictionary(Dictionary&&) noexcept;
  Dictionary& operator=(Dictionary&&) noexcept;
  ~Dictionary();

  StringId AddString(std::string_view text);
  BinaryId AddBinary(Binary binary);
  FrameId AddFrame(const Frame& frame);
  StackId AddStack(Stack stack);
  // In any order. Of a repeated name the last wins; an empty value is no label.
  LabelSetId AddLabels(std::span<const Label> labels);

  // Shorthands.
  BinaryId AddBinary(std::string_view file_id, std::string_view path);
  FrameId AddNamedFrame(std::string_view function, FrameKind kind = FrameKind::kNamed);
  // The set `base` with `labels` laid over it.
  LabelSetId AddLabels(std::span<const LabelText> labels, LabelSetId base = {});
  LabelSetId AddLabels(std::initializer_list<LabelText> labels, LabelSetId base = {}) {
    return AddLabels(std::span(labels.begin(), labels.size()), base);
  }

  std::string_view operator[](StringId id) const;
  Binary operator[](BinaryId id) const;
  Frame operator[](FrameId id) const;
  Stack operator[](StackId id) const;
  std::span<const Label> operator[](LabelSetId id) const;  // Sorted by the names' text.

  // Empty if the set has no such label.
  std::string_view LabelValue(LabelSetId set, std::string_view name) const;

  // Each counts the empty entry too.
  std::size_t string_count() const;
  std::size_t binary_count() const;
  std::size_t frame_count() const;
  std::size_t stack_count() const;
  std::size_t label_set_count() const;
  std::size_t MemoryBytes() const;

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

// What a frame without lines is called: "libfoo.so+0x1a20", by the start of its function.
std::string UnnamedFrameText(const Dictionary& dictionary, const Frame& frame);

}  // namespace pilotlight
