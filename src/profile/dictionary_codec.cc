#include "profile/dictionary_codec.h"

#include <algorithm>

#include "profile/columns.h"

namespace pilotlight {
namespace {

enum FrameColumn { kKind, kBinary, kAddress, kStart, kFlags, kFunction, kFile, kLine, kFrameEnd };
enum StackColumn { kBase, kShared, kRest, kFrames, kStackEnd };
enum LineFlag { kInlined = 1, kKnownSource = 2, kLineFlagEnd = 4 };

// A function's file and first line are written only when they differ from its last mention.
struct Source {
  StringId file{};
  std::uint32_t start_line = 0;

  bool operator==(const Source&) const = default;
};

void WriteFrames(const Dictionary& dictionary, DictionaryMark since, ByteWriter& out) {
  std::array<ByteWriter, kFrameEnd> columns;
  std::vector<Source> sources(dictionary.frame_count() > since.frames ? dictionary.string_count()
                                                                      : 0);
  std::uint64_t address = 0;
  std::uint32_t newest = 0;
  for (std::uint32_t id = since.frames; id < dictionary.frame_count(); ++id) {
    const Frame frame = dictionary[FrameId{id}];
    columns[kKind].Varint(frame.lines.size() * 16 + (frame.function_start != 0 ? 8 : 0) +
                          Index(frame.kind));
    columns[kBinary].Varint(Index(frame.binary));
    WriteDelta(frame.address, std::exchange(address, frame.address), columns[kAddress]);
    if (frame.function_start != 0) WriteDelta(frame.function_start, address, columns[kStart]);
    for (const Line& line : frame.lines) {
      const Source source{line.file, line.start_line};
      const bool known = std::exchange(sources[Index(line.function)], source) == source;
      columns[kFlags].Varint((line.inlined ? kInlined : 0) | (known ? kKnownSource : 0));
      WriteDelta(Index(line.function), newest, columns[kFunction]);
      newest = std::max(newest, Index(line.function));
      if (!known) {
        WriteDelta(Index(line.file), newest, columns[kFile]);
        columns[kFile].Varint(line.start_line);
      }
      WriteDelta(line.line, line.start_line, columns[kLine]);
    }
  }
  out.Varint(dictionary.frame_count() - since.frames);
  WriteColumns(columns, out);
}

struct Prefix {
  std::uint32_t base = 0;
  std::uint32_t length = 0;
};

// For each stack, the earlier one with which it shares most frames. Each is compared with the first
// of its group; those that leave that one at the same place, for the same frame, are a new group.
// So a frame is read about once, where sorting the stacks would read it at every comparison.
std::vector<Prefix> FindPrefixes(const std::vector<std::span<const FrameId>>& stacks) {
  struct Branch {
    std::uint64_t fork = 0;  // The length shared, and in the low half the frame after it, plus one.
    std::uint32_t stack = 0;
    auto operator<=>(const Branch&) const = default;
  };
  std::vector<Prefix> prefixes(stacks.size());
  std::vector<Branch> branches(stacks.size());
  for (std::uint32_t stack = 0; stack < stacks.size(); ++stack) branches[stack].stack = stack;
  std::vector<std::span<Branch>> groups;
  if (!branches.empty()) groups.emplace_back(branches);
  while (!groups.empty()) {
    const std::uint32_t first = groups.back().front().stack;
    const std::span<Branch> others = groups.back().subspan(1);
    groups.pop_back();
    for (auto& [fork, stack] : others) {
      const std::span<const FrameId> frames = stacks[stack];
      const std::uint32_t known = prefixes[stack].length;
      const auto own =
          std::ranges::mismatch(frames.subspan(known), stacks[first].subspan(known)).in1;
      const auto length = static_cast<std::uint32_t>(own - frames.begin());
      prefixes[stack] = {first, length};
      fork = std::uint64_t{length} << 32 | (own == frames.end() ? 0 : Index(*own) + 1);
    }
    std::ranges::sort(others);
    for (auto start = others.begin(); start != others.end();) {
      const auto end =
          std::find_if(start, others.end(), [&](Branch each) { return each.fork != start->fork; });
      if (end - start > 1 && (start->fork & UINT32_MAX) != 0) groups.emplace_back(start, end);
      start = end;
    }
  }
  return prefixes;
}

void WriteStacks(const Dictionary& dictionary, DictionaryMark since, ByteWriter& out) {
  std::vector<std::span<const FrameId>> stacks;
  for (std::uint32_t id = since.stacks; id < dictionary.stack_count(); ++id) {
    stacks.push_back(dictionary[StackId{id}].frames);
  }
  const std::vector<Prefix> prefixes = FindPrefixes(stacks);
  std::array<ByteWriter, kStackEnd> columns;
  std::uint32_t next_frame = since.frames;
  for (std::uint32_t at = 0; at < stacks.size(); ++at) {
    const auto [base, shared] = prefixes[at];
    const Cut cut = dictionary[StackId(since.stacks + at)].cut;
    columns[kShared].Varint(shared);
    if (shared != 0) columns[kBase].Varint(since.stacks + base);
    columns[kRest].Varint((stacks[at].size() - shared) * 8 + Index(cut));
    for (const FrameId frame : stacks[at].subspan(shared)) {
      // Frames are mostly numbered in the order of their first use.
      const bool is_next = Index(frame) == next_frame;
      columns[kFrames].Varint(is_next ? 0 : Index(frame) + 1);
      next_frame += is_next ? 1 : 0;
    }
  }
  out.Varint(stacks.size());
  out.Varint(since.frames);
  WriteColumns(columns, out);
}

}  // namespace

DictionaryMark DictionaryMark::EndOf(const Dictionary& dictionary) {
  return {dictionary.string_count(), dictionary.binary_count(), dictionary.frame_count(),
          dictionary.stack_count(), dictionary.label_set_count()};
}

void EncodeDictionary(const Dictionary& dictionary, DictionaryMark since, ByteWriter& out) {
  std::array<ByteWriter, 2> strings;
  for (std::uint32_t id = since.strings; id < dictionary.string_count(); ++id) {
    strings[0].Varint(dictionary[StringId{id}].size());
    strings[1].Append(dictionary[StringId{id}]);
  }
  WriteColumns(strings, out);
  out.Varint(dictionary.binary_count() - since.binaries);
  for (std::uint32_t id = since.binaries; id < dictionary.binary_count(); ++id) {
    out.Varint(Index(dictionary[BinaryId{id}].file_id));
    out.Varint(Index(dictionary[BinaryId{id}].path));
  }
  WriteFrames(dictionary, since, out);
  WriteStacks(dictionary, since, out);
  out.Varint(dictionary.label_set_count() - since.label_sets);
  for (std::uint32_t id = since.label_sets; id < dictionary.label_set_count(); ++id) {
    out.Varint(dictionary[LabelSetId{id}].size());
    for (const Label label : dictionary[LabelSetId{id}]) {
      out.Varint(Index(label.name));
      out.Varint(Index(label.value));
    }
  }
}

Result<> DecodedDictionary::Append(ByteReader& in, std::size_t memory_limit) {
  // Each string costs a byte of input and a Slice of memory, so they are bounded beforehand.
  const bool strings_fit = ByteReader(in).String().size() <= memory_limit / sizeof(Slice);
  const bool sound = strings_fit && ReadStrings(in) && ReadFrames(in, memory_limit) &&
                     ReadStacks(in, memory_limit) && ReadLabelSets(in, memory_limit);
  if (!strings_fit || MemoryBytes() > memory_limit) {
    return Fail(ErrorCode::kTooLarge, "its stacks unfold to more than {} bytes", memory_limit);
  }
  if (!sound) return Fail(ErrorCode::kBadData, "its dictionary is malformed");
  return {};
}

bool DecodedDictionary::ReadStrings(ByteReader& in) {
  auto columns = ReadColumns<2>(in);
  while (!columns[0].rest().empty()) {
    const std::string_view text = columns[1].Take(columns[0].Varint());
    strings_.push_back({text_.size(), text.size()});
    text_ += text;
  }
  for (std::size_t count = in.Count(); count > 0 && in.ok(); --count) {
    binaries_.push_back({StringId(in.Below(strings_.size())), StringId(in.Below(strings_.size()))});
  }
  return in.ok() && AllRead(columns);
}

bool DecodedDictionary::ReadFrames(ByteReader& in, std::size_t memory_limit) {
  std::size_t count = in.Count();
  auto columns = ReadColumns<kFrameEnd>(in);
  std::vector<Source> sources(count > 0 ? strings_.size() : 0);
  std::uint64_t address = 0;
  std::uint64_t newest = 0;
  for (; count > 0; --count) {
    const std::uint64_t head = columns[kKind].Varint();
    if (head % 8 >= kFrameKindCount || head / 16 > columns[kFlags].rest().size()) return false;
    Frame frame{FrameKind(head % 8), BinaryId(columns[kBinary].Below(binaries_.size()))};
    frame.address = address = ReadDelta(address, columns[kAddress]);
    if ((head & 8) != 0) frame.function_start = ReadDelta(address, columns[kStart]);
    frames_.push_back({frame, {lines_.size(), head / 16}});
    for (std::uint64_t left = head / 16; left > 0; --left) {
      const std::uint64_t flags = columns[kFlags].Below(kLineFlagEnd);
      const std::uint64_t function = ReadDelta(newest, columns[kFunction]);
      if (function >= strings_.size()) return false;
      newest = std::max(newest, function);
      Source& source = sources[function];
      if ((flags & kKnownSource) == 0) {
        const std::uint64_t file = ReadDelta(newest, columns[kFile]);
        if (file >= strings_.size()) return false;
        source = {StringId(file), columns[kFile].Varint<std::uint32_t>()};
      }
      const auto line = static_cast<std::uint32_t>(ReadDelta(source.start_line, columns[kLine]));
      lines_.push_back(
          {StringId(function), source.file, line, source.start_line, (flags & kInlined) != 0});
    }
    if (MemoryBytes() > memory_limit) return false;
  }
  return in.ok() && AllRead(columns);
}

bool DecodedDictionary::ReadStacks(ByteReader& in, std::size_t memory_limit) {
  std::size_t count = in.Count();
  std::uint64_t next_frame = in.Varint();
  auto columns = ReadColumns<kStackEnd>(in);
  for (; count > 0; --count) {
    const std::uint64_t shared = columns[kShared].Varint();
    const Slice base = shared == 0 ? Slice{} : stacks_[columns[kBase].Below(stacks_.size())].frames;
    const std::uint64_t rest = columns[kRest].Varint();
    if (shared > base.size || rest % 8 >= kCutCount || rest / 8 > columns[kFrames].rest().size()) {
      return false;
    }
    const Slice frames{stack_frames_.size(), shared + rest / 8};
    stacks_.push_back({frames, Cut(rest % 8)});
    stack_frames_.resize(frames.start + frames.size);
    std::copy_n(stack_frames_.begin() + base.start, shared, stack_frames_.begin() + frames.start);
    for (FrameId& frame : std::span(stack_frames_).subspan(frames.start + shared)) {
      const std::uint64_t code = columns[kFrames].Varint();
      const std::uint64_t id = code == 0 ? next_frame++ : code - 1;
      if (id >= frames_.size()) return false;
      frame = FrameId(id);
    }
    if (MemoryBytes() > memory_limit) return false;
  }
  return in.ok() && AllRead(columns);
}

bool DecodedDictionary::ReadLabelSets(ByteReader& in, std::size_t memory_limit) {
  for (std::uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    const std::uint64_t size = in.Varint();
    label_sets_.push_back({labels_.size(), size});
    for (std::uint64_t left = size; left > 0 && in.ok(); --left) {
      labels_.push_back({StringId(in.Below(strings_.size())), StringId(in.Below(strings_.size()))});
    }
    if (MemoryBytes() > memory_limit) return false;
  }
  return in.ok();
}

std::string_view DecodedDictionary::Text(StringId id) const {
  return std::string_view(text_).substr(strings_[Index(id)].start, strings_[Index(id)].size);
}

std::size_t DecodedDictionary::MemoryBytes() const {
  return text_.size() + (strings_.size() + label_sets_.size()) * sizeof(Slice) +
         lines_.size() * sizeof(Line) + frames_.size() * sizeof(FlatFrame) +
         stack_frames_.size() * sizeof(FrameId) + stacks_.size() * sizeof(FlatStack) +
         labels_.size() * sizeof(Label);
}

std::vector<std::string_view> DecodedDictionary::FileIds() const {
  std::vector<std::string_view> ids;
  for (const Binary binary : binaries_) {
    if (binary.file_id != StringId::kEmpty) ids.push_back(Text(binary.file_id));
  }
  return ids;
}

DecodedDictionary::Copier::Copier(const DecodedDictionary& from, Dictionary& to,
                                  const NameTable* names, bool by_function)
    : from_(from),
      to_(to),
      names_(names != nullptr && !names->empty() ? names : nullptr),
      by_function_(by_function),
      strings_(from.strings_.size()),
      binaries_(from.binaries_.size()),
      frames_(from.frames_.size()),
      stacks_(from.stacks_.size()),
      label_sets_(from.label_sets_.size()) {}

StringId DecodedDictionary::Copier::String(StringId id) {
  StringId& copy = strings_[Index(id)];
  if (copy == StringId::kEmpty && id != StringId::kEmpty) copy = to_.AddString(from_.Text(id));
  return copy;
}

BinaryId DecodedDictionary::Copier::CopyBinary(BinaryId id, bool with_file_id) {
  BinaryId& copy = binaries_[Index(id)][with_file_id ? 1 : 0];
  if (copy != BinaryId::kNone || id == BinaryId::kNone) return copy;
  const auto [file_id, path] = from_.binaries_[Index(id)];
  return copy =
             to_.AddBinary(Binary{with_file_id ? String(file_id) : StringId::kEmpty, String(path)});
}

FrameId DecodedDictionary::Copier::CopyFrame(FrameId id) {
  auto [frame, lines] = from_.frames_[Index(id)];
  const Binary binary = from_.binaries_[Index(frame.binary)];
  const std::vector<LineText>* named = names_ != nullptr && frame.kind == FrameKind::kNative
                                           ? names_->Find(from_.Text(binary.file_id), frame.address)
                                           : nullptr;
  if (named != nullptr) {
    line_buffer_ = AddLines(to_, *named);
  } else {
    line_buffer_.clear();
    for (Line line : std::span(from_.lines_).subspan(lines.start, lines.size)) {
      line.function = String(line.function);
      line.file = String(line.file);
      line_buffer_.push_back(line);
    }
  }
  const bool is_reduced = by_function_ && !line_buffer_.empty() &&
                          std::ranges::count(line_buffer_, StringId::kEmpty, &Line::function) == 0;
  if (is_reduced) {
    frame.address = frame.function_start = 0;
    for (Line& line : line_buffer_) line.line = line.start_line = 0;
  }
  frame.binary = CopyBinary(frame.binary, /*with_file_id=*/!is_reduced);
  frame.lines = line_buffer_;
  return frames_[Index(id)] = to_.AddFrame(frame);
}

StackId DecodedDictionary::Copier::Stack(std::uint32_t id) {
  if (stacks_[id] != StackId::kEmpty || id == 0) return stacks_[id];
  const auto [frames, cut] = from_.stacks_[id];
  frame_buffer_.resize(frames.size);
  for (std::size_t at = 0; at < frames.size; ++at) {
    const FrameId frame = from_.stack_frames_[frames.start + at];
    const FrameId copy = frames_[Index(frame)];
    frame_buffer_[at] = copy != FrameId::kNone ? copy : CopyFrame(frame);
  }
  return stacks_[id] = to_.AddStack({frame_buffer_, cut});
}

LabelSetId DecodedDictionary::Copier::Labels(std::uint32_t id) {
  if (label_sets_[id] != LabelSetId::kEmpty || id == 0) return label_sets_[id];
  const Slice slice = from_.label_sets_[id];
  std::vector<Label> labels;
  for (const Label label : std::span(from_.labels_).subspan(slice.start, slice.size)) {
    labels.push_back({String(label.name), String(label.value)});
  }
  return label_sets_[id] = to_.AddLabels(labels);
}

}  // namespace pilotlight
