#include "runtimes/v8/text.h"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <vector>

namespace pilotlight::v8 {
namespace {

// The bits of a string's instance type, and its fields. All versions agree.
constexpr std::uint32_t kFirstNonstringType = 128;
constexpr std::uint32_t kRepresentation = 7, kOneByte = 8, kUncached = 16;
constexpr std::uint32_t kSequential = 0, kCons = 1, kExternal = 2, kSliced = 3, kThin = 5;
constexpr std::size_t kLength = 12, kFirstField = 16, kSecondField = 24;

constexpr std::uint32_t kLongestText = 512;
constexpr int kMaxSlices = 64;
constexpr std::uint64_t kChunkBytes = 64 << 10;

// Characters `start` to `end` of a string.
struct Slice {
  Object string;
  std::uint64_t start, end;
};

bool VisitFlat(Heap& heap, const Slice& slice, const TextVisitor& visit) {
  const Object& string = slice.string;
  const bool is_wide = (string.type & kOneByte) == 0;
  const bool is_external = (string.type & kRepresentation) == kExternal;
  const std::uint64_t width = is_wide ? 2 : 1;
  const std::uint64_t end = width * slice.end;
  std::uint64_t offset = width * slice.start;
  if (!is_external && kFirstField + end <= string.bytes.size()) {
    visit({string.bytes.data() + kFirstField + offset, end - offset}, is_wide);
    return true;
  }
  if (is_external && (string.type & kUncached) != 0) return false;
  const std::uint64_t data =
      is_external ? string.At(kSecondField) : string.pointer - 1 + kFirstField;
  for (; offset < end; offset += kChunkBytes) {
    const auto chunk = heap.memory().Bytes(data + offset, std::min(kChunkBytes, end - offset));
    if (!chunk) return false;
    visit(*chunk, is_wide);
  }
  return heap.memory().Read<std::uint64_t>(string.pointer - 1) == string.At(0);
}

// Pushes the parts of a string that refers to others, last first.
bool Split(Heap& heap, const Slice& slice, std::vector<Slice>& slices) {
  const auto first = heap.Read(slice.string.At(kFirstField));
  if (!first) return false;
  const std::uint32_t representation = slice.string.type & kRepresentation;
  if (representation == kThin || representation == kSliced) {
    const auto offset = representation == kThin ? 0 : SmallInteger(slice.string.At(kSecondField));
    if (!offset || *offset < 0) return false;
    slices.push_back({*first, slice.start + *offset, slice.end + *offset});
    return true;
  }
  if (representation != kCons) return false;
  const std::uint64_t middle = first->At<std::uint32_t>(kLength);
  if (slice.end > middle) {
    const auto second = heap.Read(slice.string.At(kSecondField));
    if (!second) return false;
    slices.push_back({*second, std::max(slice.start, middle) - middle, slice.end - middle});
  }
  if (slice.start < middle) slices.push_back({*first, slice.start, std::min(slice.end, middle)});
  return true;
}

}  // namespace

bool IsString(const Object& object) { return object.type < kFirstNonstringType; }

bool VisitString(Heap& heap, const Object& string, std::uint32_t longest,
                 const TextVisitor& visit) {
  std::vector<Slice> slices{{string, 0, std::min(longest, string.At<std::uint32_t>(kLength))}};
  for (int count = 0; !slices.empty(); ++count) {
    const Slice slice = slices.back();
    slices.pop_back();
    if (count == kMaxSlices || !IsString(slice.string) ||
        slice.end > slice.string.At<std::uint32_t>(kLength)) {
      return false;
    }
    const std::uint32_t representation = slice.string.type & kRepresentation;
    const bool is_flat = representation == kSequential || representation == kExternal;
    if (!(is_flat ? VisitFlat(heap, slice, visit) : Split(heap, slice, slices))) return false;
  }
  return true;
}

std::optional<std::string> ReadText(Heap& heap, std::uint64_t pointer) {
  if (SmallInteger(pointer)) return "";
  const auto string = heap.Read(pointer);
  if (!string) return std::nullopt;
  if (!IsString(*string)) return "";
  std::u16string units;
  const auto append = [&](std::string_view bytes, bool is_wide) {
    for (std::size_t at = 0; at < bytes.size(); at += is_wide ? 2 : 1) {
      const auto byte = [&](std::size_t index) { return static_cast<std::uint8_t>(bytes[index]); };
      units += static_cast<char16_t>(byte(at) | (is_wide ? byte(at + 1) << 8 : 0));
    }
  };
  if (!VisitString(heap, *string, kLongestText, append)) return std::nullopt;
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

}  // namespace pilotlight::v8
