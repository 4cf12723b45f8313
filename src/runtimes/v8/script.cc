#include "runtimes/v8/script.h"

#include <algorithm>
#include <filesystem>

#include "base/base64.h"
#include "base/percent_decode.h"
#include "base/text.h"
#include "runtimes/deployed_file.h"
#include "runtimes/v8/text.h"

namespace pilotlight::v8 {
namespace {

// A Script's fields. All versions agree.
constexpr std::size_t kSource = 8, kName = 16, kLineOffset = 24, kId = 64, kSourceUrl = 112;
constexpr std::size_t kSourceMapUrl = 120;

constexpr std::uint32_t kLongestSource = 32 << 20;
constexpr std::size_t kMaxLines = 1 << 20;

// ES modules are named by URL.
std::string PathOf(std::string_view name) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) return std::string(name);
  return RepairUtf8(PercentDecoded(name.substr(kScheme.size())));
}

// A byte for each UTF-16 unit. Empty if it cannot be read.
std::string NarrowText(Heap& heap, std::uint64_t pointer, std::uint32_t longest) {
  std::string text;
  const auto append = [&](std::string_view bytes, bool is_wide) {
    if (!is_wide) text += bytes;
    for (std::size_t at = 0; is_wide && at < bytes.size(); at += 2) {
      text += bytes[at + 1] == 0 ? bytes[at] : '?';
    }
  };
  const auto string = heap.Read(pointer);
  if (!string || !IsString(*string) || !VisitString(heap, *string, longest, append)) text.clear();
  return text;
}

}  // namespace

void LineTable::AddBreak(std::uint32_t position) {
  is_full_ |= low_bits_.size() == kMaxLines;
  if (is_full_) return;
  first_breaks_.resize((position >> 16) + 1, low_bits_.size());
  low_bits_.push_back(static_cast<std::uint16_t>(position));
}

void LineTable::AppendCharacter(char16_t character) {
  const bool is_break = character == '\r' || (character == '\n' && !after_return_) ||
                        character == u'\u2028' || character == u'\u2029';
  if (is_break) AddBreak(size_);
  after_return_ = character == '\r';
  if (!is_full_) ++size_;
}

void LineTable::Append(std::string_view bytes, bool is_wide) {
  if (is_wide || after_return_ || bytes.contains('\r')) {
    for (std::size_t at = 0; at < bytes.size(); at += is_wide ? 2 : 1) {
      char16_t character = static_cast<std::uint8_t>(bytes[at]);
      if (is_wide) std::memcpy(&character, &bytes[at], sizeof character);
      AppendCharacter(character);
    }
    return;
  }
  const std::uint32_t start = size_;
  for (std::size_t at = bytes.find('\n'); at != std::string_view::npos && !is_full_;
       at = bytes.find('\n', at + 1)) {
    AddBreak(start + at);
  }
  if (!is_full_) size_ += bytes.size();
}

std::uint32_t LineTable::LineAt(std::uint32_t position) const {
  if (position > size_ || size_ == 0) return 0;
  const auto first_in = [&](std::size_t block) {
    return block < first_breaks_.size() ? low_bits_.begin() + first_breaks_[block]
                                        : low_bits_.end();
  };
  const std::size_t block = position >> 16;
  const auto next =
      std::lower_bound(first_in(block), first_in(block + 1), static_cast<std::uint16_t>(position));
  return 1 + (next - low_bits_.begin());
}

std::int32_t Script::IdOf(const Object& script) {
  return SmallInteger(script.At(kId)).value_or(-1);
}

std::optional<Script> Script::Read(Heap& heap, const Object& script, bool with_lines) {
  auto name = ReadText(heap, script.At(kName));
  if (name && name->empty()) name = ReadText(heap, script.At(kSourceUrl));
  const auto source = heap.Read(script.At(kSource));
  if (!name || !source) return std::nullopt;

  Script read{name->empty() ? "<eval>" : PathOf(*name),
              SmallInteger(script.At(kLineOffset)).value_or(0)};
  const auto append = [&](std::string_view bytes, bool is_wide) {
    read.lines.Append(bytes, is_wide);
  };
  if (with_lines && !VisitString(heap, *source, kLongestSource, append)) read.lines = {};

  // A young name or source may have been moved meanwhile, and another string put in its place.
  const auto again = heap.Read(script.pointer, script.type);
  const auto is_same = [&](std::size_t field) { return again->At(field) == script.At(field); };
  if (!again || !std::ranges::all_of(std::array{kSource, kName, kId, kSourceUrl}, is_same)) {
    return std::nullopt;
  }
  return read;
}

std::shared_ptr<const SourceMap> Script::ReadSourceMap(Heap& heap, const Object& script,
                                                       int pid) const {
  const std::string url = NarrowText(heap, script.At(kSourceMapUrl), kLargestDeployedFile);
  if (url.empty()) return nullptr;
  std::filesystem::path place = file;
  std::optional<std::string> json;
  if (url.starts_with("data:")) {
    json = DecodeBase64(std::string_view(url).substr(url.find(',') + 1));
  } else if (place.is_absolute()) {
    place = place.parent_path() / PathOf(url.starts_with("file:") ? url : PercentDecoded(url));
    json = ReadDeployedFile(pid, place);
  }
  if (!json) return nullptr;
  auto map =
      SourceMap::Parse(*std::move(json), NarrowText(heap, script.At(kSource), kLongestSource),
                       place.parent_path().native());
  return map ? std::make_shared<SourceMap>(*std::move(map)) : nullptr;
}

SourceMap::Place Script::PlaceOf(std::uint32_t position) const {
  if (const auto original = source_map ? source_map->PlaceOf(position) : std::nullopt)
    return *original;
  const std::int64_t line = lines.LineAt(position);
  return {file, static_cast<std::uint32_t>(
                    line == 0 ? 0 : std::max<std::int64_t>(line + line_offset, 0))};
}

}  // namespace pilotlight::v8
