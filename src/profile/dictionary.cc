#include "profile/dictionary.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory_resource>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "profile/intern_table.h"

namespace pilotlight {
namespace {

template <class T>
std::uint64_t HashItems(std::span<const T> items, std::uint64_t seed = 0) {
  static_assert(std::has_unique_object_representations_v<T>);
  return Hash64({reinterpret_cast<const char*>(items.data()), items.size_bytes()}, seed);
}

std::uint64_t HashFrame(const Frame& frame) {
  std::uint64_t hash = MixHash(MixHash(Index(frame.kind), Index(frame.binary)), frame.address);
  for (const Line& line : frame.lines) {
    hash = MixHash(hash, std::uint64_t{Index(line.function)} << 32 | Index(line.file));
    hash = MixHash(hash, line.line);
  }
  return hash;
}

bool SameFrame(const Frame& a, const Frame& b) {
  return a.kind == b.kind && a.binary == b.binary && a.address == b.address &&
         a.function_start == b.function_start && std::ranges::equal(a.lines, b.lines);
}

}  // namespace

struct Dictionary::Tables {
  // Gives the items a home that never moves.
  template <class T>
  std::span<const T> Keep(std::span<const T> items) {
    if (items.empty()) return {};
    T* copy = static_cast<T*>(arena.allocate(items.size_bytes(), alignof(T)));
    std::uninitialized_copy(items.begin(), items.end(), copy);
    kept_bytes += items.size_bytes();
    return {copy, items.size()};
  }

  std::pmr::monotonic_buffer_resource arena;
  std::size_t kept_bytes = 0;
  InternTable<std::string_view> strings;
  InternTable<Binary> binaries;
  InternTable<Frame> frames;
  InternTable<Stack> stacks;
  InternTable<std::span<const Label>> label_sets;
};

Dictionary::Dictionary() : tables_(std::make_unique<Tables>()) {
  AddString("");
  AddBinary(Binary{});
  AddFrame({});
  AddStack({});
  AddLabels(std::span<const Label>());
}

Dictionary::Dictionary(Dictionary&&) noexcept = default;
Dictionary& Dictionary::operator=(Dictionary&&) noexcept = default;
Dictionary::~Dictionary() = default;

StringId Dictionary::AddString(std::string_view text) {
  return StringId{tables_->strings.Intern(
      Hash64(text), [&](std::string_view known) { return known == text; },
      [&] {
        return text.empty() ? std::string_view("")
                            : std::string_view(tables_->Keep<char>(text).data(), text.size());
      })};
}

BinaryId Dictionary::AddBinary(Binary binary) {
  return BinaryId{tables_->binaries.Intern(
      HashItems<Binary>({&binary, 1}), [&](Binary known) { return known == binary; },
      [&] { return binary; })};
}

FrameId Dictionary::AddFrame(const Frame& frame) {
  return FrameId{tables_->frames.Intern(
      HashFrame(frame), [&](const Frame& known) { return SameFrame(known, frame); },
      [&] {
        Frame kept = frame;
        kept.lines = tables_->Keep(frame.lines);
        return kept;
      })};
}

StackId Dictionary::AddStack(Stack stack) {
  return StackId{tables_->stacks.Intern(
      HashItems(stack.frames, Index(stack.cut)),
      [&](const Stack& known) {
        return known.cut == stack.cut && std::ranges::equal(known.frames, stack.frames);
      },
      [&] { return Stack{tables_->Keep(stack.frames), stack.cut}; })};
}

LabelSetId Dictionary::AddLabels(std::span<const Label> labels) {
  const auto name_of = [this](Label label) { return (*this)[label.name]; };
  std::vector<Label> set(labels.begin(), labels.end());
  // A set that is decoded or copied is in order already.
  if (std::ranges::adjacent_find(set, std::greater_equal(), name_of) != set.end()) {
    std::ranges::reverse(set);
    std::ranges::stable_sort(set, {}, name_of);
  }
  set.erase(std::ranges::unique(set, {}, &Label::name).begin(), set.end());
  std::erase_if(set, [](Label label) { return label.value == StringId::kEmpty; });
  return LabelSetId{tables_->label_sets.Intern(
      HashItems<Label>(set),
      [&](std::span<const Label> known) { return std::ranges::equal(known, set); },
      [&] { return tables_->Keep<Label>(set); })};
}

BinaryId Dictionary::AddBinary(std::string_view file_id, std::string_view path) {
  return AddBinary(Binary{AddString(file_id), AddString(path)});
}

FrameId Dictionary::AddNamedFrame(std::string_view function, FrameKind kind) {
  const Line line{.function = AddString(function)};
  return AddFrame({.kind = kind, .lines = {&line, 1}});
}

LabelSetId Dictionary::AddLabels(std::span<const LabelText> labels, LabelSetId base) {
  std::vector<Label> set((*this)[base].begin(), (*this)[base].end());
  for (const LabelText& label : labels) {
    set.push_back({AddString(label.name), AddString(label.value)});
  }
  return AddLabels(set);
}

std::string_view Dictionary::operator[](StringId id) const { return tables_->strings[Index(id)]; }
Binary Dictionary::operator[](BinaryId id) const { return tables_->binaries[Index(id)]; }
Frame Dictionary::operator[](FrameId id) const { return tables_->frames[Index(id)]; }
Stack Dictionary::operator[](StackId id) const { return tables_->stacks[Index(id)]; }
std::span<const Label> Dictionary::operator[](LabelSetId id) const {
  return tables_->label_sets[Index(id)];
}

std::string_view Dictionary::LabelValue(LabelSetId set, std::string_view name) const {
  for (const Label label : (*this)[set]) {
    if ((*this)[label.name] == name) return (*this)[label.value];
  }
  return {};
}

std::size_t Dictionary::string_count() const { return tables_->strings.size(); }
std::size_t Dictionary::binary_count() const { return tables_->binaries.size(); }
std::size_t Dictionary::frame_count() const { return tables_->frames.size(); }
std::size_t Dictionary::stack_count() const { return tables_->stacks.size(); }
std::size_t Dictionary::label_set_count() const { return tables_->label_sets.size(); }

std::size_t Dictionary::MemoryBytes() const {
  return tables_->kept_bytes + tables_->strings.MemoryBytes() + tables_->binaries.MemoryBytes() +
         tables_->frames.MemoryBytes() + tables_->stacks.MemoryBytes() +
         tables_->label_sets.MemoryBytes();
}

std::string UnnamedFrameText(const Dictionary& dictionary, const Frame& frame) {
  const std::string_view file = BaseName(dictionary[dictionary[frame.binary].path]);
  const std::uint64_t start = frame.function_start != 0 ? frame.function_start : frame.address;
  if (start == 0) return std::string(file.empty() ? "[unknown]" : file);
  return file.empty() ? fmt::format("{:#x}", start) : fmt::format("{}+{:#x}", file, start);
}

}  // namespace pilotlight
