#include "formats/llvm/sample_profile.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"

namespace pilotlight {
namespace {

// A function, or one inlined copy of it. Lines count from the function's first.
struct Body {
  struct AtLine {
    std::uint64_t samples = 0;
    std::map<std::string_view, std::uint64_t> callees;
  };

  std::uint64_t total = 0;
  std::uint64_t entries = 0;
  std::map<std::uint16_t, AtLine> lines;
  std::map<std::pair<std::uint16_t, std::string_view>, Body> inlined;

  void Write(std::string& text, std::size_t depth) const {
    for (const auto& [offset, line] : lines) {
      text += fmt::format("{:{}}{}: {}", "", depth, offset, line.samples);
      for (const auto& [name, count] : line.callees) text += fmt::format(" {}:{}", name, count);
      text += '\n';
    }
    for (const auto& [site, body] : inlined) {
      text += fmt::format("{:{}}{}: {}:{}\n", "", depth, site.first, site.second, body.total);
      body.Write(text, depth + 1);
    }
  }
};

std::uint16_t OffsetOf(const Line& line) {
  return static_cast<std::uint16_t>(line.line - line.start_line);
}

std::uint64_t SamplesIn(const Value& value) {
  return value.has_counts() ? value.count
                            : static_cast<std::uint64_t>(std::max<Int128>(value.sum, 0));
}

bool IsLinkageName(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.';
  };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_plain);
}

class SampleProfile {
 public:
  explicit SampleProfile(const Dictionary& dictionary) : dictionary_(dictionary) {}

  // False if the innermost frame is of no use to a compiler.
  bool Add(std::span<const FrameId> frames, std::uint64_t samples) {
    if (frames.empty() || !IsUsable(dictionary_[frames.back()])) return false;
    const Frame leaf = dictionary_[frames.back()];
    AddAt(leaf, samples);
    if (frames.size() < 2 || !IsUsable(dictionary_[frames[frames.size() - 2]])) return true;
    // Samples do not count calls. What ran in the callee itself tells a hot call from a cold one.
    const std::string_view callee = dictionary_[leaf.lines.front().function];
    AddAt(dictionary_[frames[frames.size() - 2]], samples).callees[callee] += samples;
    functions_[callee].entries += samples;
    return true;
  }

  std::string Text() const {
    std::string text;
    for (const auto& [name, body] : functions_) {
      text += fmt::format("{}:{}:{}\n", name, body.total, body.entries);
      body.Write(text, 1);
    }
    return text;
  }

 private:
  bool IsUsable(const Frame& frame) const {
    constexpr std::size_t kDeepestInlining = 256;
    return frame.kind == FrameKind::kNative && !frame.lines.empty() &&
           frame.lines.size() <= kDeepestInlining &&
           std::ranges::all_of(frame.lines, [this](const Line& line) {
             return line.start_line != 0 && IsLinkageName(dictionary_[line.function]);
           });
  }

  Body::AtLine& AddAt(const Frame& frame, std::uint64_t samples) {
    Body* body = &functions_[dictionary_[frame.lines.front().function]];
    body->total += samples;
    for (std::size_t depth = 1; depth < frame.lines.size(); ++depth) {
      body = &body->inlined[{OffsetOf(frame.lines[depth - 1]),
                             dictionary_[frame.lines[depth].function]}];
      body->total += samples;
    }
    Body::AtLine& line = body->lines[OffsetOf(frame.lines.back())];
    line.samples += samples;
    return line;
  }

  const Dictionary& dictionary_;
  std::map<std::string_view, Body> functions_;
};

}  // namespace

Result<Exported> WriteSampleProfile(const Profile& profile, const WriteOptions& /*options*/) {
  SampleProfile functions(profile.dictionary);
  std::uint64_t all = 0;
  std::uint64_t kept = 0;
  for (const Profile::Row& row : profile.rows) {
    const std::uint64_t samples = SamplesIn(row.value);
    all += samples;
    if (functions.Add(profile.dictionary[row.stack].frames, samples)) kept += samples;
  }
  Exported exported{functions.Text()};
  if (2 * kept < all) {
    exported.notes.push_back(fmt::format(
        "only {} of {} samples are in C with source lines; build with -g, and for C++ or Rust use "
        "--format llvm-profgen",
        kept, all));
  }
  return exported;
}

Result<Exported> WriteProfgenInput(const Profile& profile, const WriteOptions& /*options*/) {
  const Dictionary& dictionary = profile.dictionary;
  struct Addresses {
    std::uint64_t total = 0;
    std::map<std::uint64_t, std::uint64_t> samples;
  };
  std::map<BinaryId, Addresses> binaries;
  for (const Profile::Row& row : profile.rows) {
    const std::span<const FrameId> frames = dictionary[row.stack].frames;
    const Frame leaf = frames.empty() ? Frame() : dictionary[frames.back()];
    if (leaf.kind != FrameKind::kNative || leaf.binary == BinaryId::kNone) continue;
    binaries[leaf.binary].total += SamplesIn(row.value);
    binaries[leaf.binary].samples[leaf.address] += SamplesIn(row.value);
  }
  const auto busiest = std::ranges::max_element(binaries, {}, [&](const auto& each) {
    const std::string_view path = dictionary[dictionary[each.first].path];
    return std::pair(!path.contains(".so") && !path.starts_with('['), each.second.total);
  });
  if (busiest == binaries.end()) return Exported{"0\n0\n", {"no sample is in native code"}};

  // Ranges of addresses, and then branches, of which there are none.
  std::string text = fmt::format("{}\n", busiest->second.samples.size());
  for (const auto& [address, samples] : busiest->second.samples) {
    text += fmt::format("{0:x}-{0:x}:{1}\n", address, samples);
  }
  const Binary binary = dictionary[busiest->first];
  return Exported{
      text + "0\n",
      {fmt::format("these are the addresses of {} with build id {}; choose another with "
                   "--where '{{build_id=\"…\"}}'",
                   dictionary[binary.path], dictionary[binary.file_id])}};
}

}  // namespace pilotlight
