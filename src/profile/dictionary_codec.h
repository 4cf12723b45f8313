#pragma once

// A Dictionary as bytes, whole or in segments. Stores keep these bytes, so the layout, which
// docs/storage.md gives, is fixed.

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "profile/dictionary.h"
#include "profile/names.h"

namespace pilotlight {

// How many entries of each table have been encoded. The empty entries never are.
struct DictionaryMark {
  std::size_t strings = 1, binaries = 1, frames = 1, stacks = 1, label_sets = 1;

  static DictionaryMark EndOf(const Dictionary& dictionary);
  bool operator==(const DictionaryMark&) const = default;
};

// Writes the entries that were added after `since`. They keep their ids.
void EncodeDictionary(const Dictionary& dictionary, DictionaryMark since, ByteWriter& out);

// Decoded entries in plain arrays. That is much cheaper to build than a Dictionary, into which a
// reader then copies only what it needs.
class DecodedDictionary {
 public:
  // Adds the next segment. Bytes that are malformed, or that would unfold to more than
  // `memory_limit`, are an error, after which the object is of no use.
  Result<> Append(ByteReader& in, std::size_t memory_limit);

  std::size_t stack_count() const { return stacks_.size(); }
  std::size_t label_set_count() const { return label_sets_.size(); }
  std::vector<std::string_view> FileIds() const;
  std::size_t MemoryBytes() const;

  // Copies entries into a Dictionary, each at most once. Ids must be below the counts above.
  class Copier {
   public:
    // With `names`, the native frames that it covers get its lines on the way.
    // `by_function` is as in Split.
    Copier(const DecodedDictionary& from, Dictionary& to, const NameTable* names = nullptr,
           bool by_function = false);

    StackId Stack(std::uint32_t id);
    LabelSetId Labels(std::uint32_t id);

   private:
    StringId String(StringId id);
    BinaryId CopyBinary(BinaryId id, bool with_file_id);
    FrameId CopyFrame(FrameId id);

    const DecodedDictionary& from_;
    Dictionary& to_;
    const NameTable* names_;
    bool by_function_;
    // By the id in `from_`; zero until copied.
    std::vector<StringId> strings_;
    std::vector<std::array<BinaryId, 2>> binaries_;  // Without its file id, and with it.
    std::vector<FrameId> frames_;
    std::vector<StackId> stacks_;
    std::vector<LabelSetId> label_sets_;
    std::vector<Line> line_buffer_;
    std::vector<FrameId> frame_buffer_;
  };

 private:
  struct Slice {
    std::size_t start = 0, size = 0;
  };
  struct FlatFrame {
    Frame head;  // Without its lines.
    Slice lines;
  };
  struct FlatStack {
    Slice frames;
    Cut cut = Cut::kWhole;
  };

  bool ReadStrings(ByteReader& in);
  bool ReadFrames(ByteReader& in, std::size_t memory_limit);
  bool ReadStacks(ByteReader& in, std::size_t memory_limit);
  bool ReadLabelSets(ByteReader& in, std::size_t memory_limit);
  std::string_view Text(StringId id) const;

  std::string text_;
  std::vector<Slice> strings_{1};
  std::vector<Binary> binaries_{1};
  std::vector<Line> lines_;
  std::vector<FlatFrame> frames_{1};
  std::vector<FrameId> stack_frames_;
  std::vector<FlatStack> stacks_{1};
  std::vector<Label> labels_;
  std::vector<Slice> label_sets_{1};
};

}  // namespace pilotlight
