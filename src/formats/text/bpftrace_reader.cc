// An entry of a map, here with the key (kstack, ustack, comm):
//
//   @reads[
//       vfs_read+149
//   ,
//       read+18
//       main+40
//   , redis-server]: 12
//
// With `-f json` each map is one line, in which the text between the brackets is a member's name.

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "base/text.h"
#include "formats/json/json.h"
#include "formats/text/bpf_frames.h"
#include "formats/text/bpf_stacks.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

struct Entry {
  std::string_view map;
  std::uint64_t line = 0;
  std::vector<std::vector<std::string_view>> stacks;
  std::string other_keys;
  Decimal value;

  void AddKeys(std::string_view text) {
    for (const std::string_view piece : SplitText(text, ',')) {
      if (Trim(piece).empty()) continue;
      if (!other_keys.empty()) other_keys += ", ";
      other_keys += Trim(piece);
    }
  }
};

// Removes "@name[" from the start of a line, and returns "@name".
std::optional<std::string_view> TakeOpening(std::string_view& line) {
  if (line.starts_with("^C")) line.remove_prefix(2);
  const std::size_t bracket = line.find_first_of("[ :;");
  if (!line.starts_with('@') || bracket == std::string_view::npos || line[bracket] != '[') {
    return std::nullopt;
  }
  return TakeUntil(line, '[');
}

// Removes "]: 12" from the end of a line, and returns the value.
std::optional<Decimal> TakeClosing(std::string_view& line) {
  const std::size_t at = line.rfind("]:");
  if (at == std::string_view::npos) return std::nullopt;
  const auto value = Decimal::Parse(TrimStart(line.substr(at + 2)));
  if (value) line = line.substr(0, at);
  return value;
}

bool IsJsonMap(std::string_view line) { return line.starts_with(R"({"type": "map", )"); }

class BpftraceReader {
 public:
  explicit BpftraceReader(Importer& importer) : importer_(importer), frames_(importer) {}

  Result<> Read(std::string_view text) {
    LineReader lines(text);
    while (lines.NextContent()) {
      importer_.At("line", lines.number());
      if (IsJsonMap(lines.line())) {
        RETURN_IF_ERROR(ReadJsonMap(lines.line(), lines.number()));
      } else if (!lines.line().starts_with(R"({"type": "attached_probes")")) {
        RETURN_IF_ERROR(ReadLine(lines.line(), lines.number()));
      }
    }
    if (entry_) return lines.Truncated();

    // Only now is it known whether their maps hold stacks, and so whether theirs were empty.
    for (const Entry& entry : stackless_) {
      importer_.At("line", entry.line);
      if (types_.contains(entry.map)) {
        RETURN_IF_ERROR(Add(entry));
      } else {
        importer_.Skip("its map has no stacks");
      }
    }
    // count() and sum() print alike; only a map's name hints at which it was.
    for (const auto& [map, type] : types_) {
      if (map == "@" || map.contains("count") || map.contains("sample"))
        importer_.TakeAsCounts(type);
    }
    return {};
  }

 private:
  Result<> ReadJsonMap(std::string_view json, std::uint64_t number) {
    ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(json, importer_));
    importer_.At("line", number);
    for (const auto& [map, entries] : document.root()["data"].Members()) {
      const auto members = entries.Members();
      if (members.empty()) importer_.Skip("its map has no stacks");
      for (const auto& [keys, value] : members) {
        const auto count = value.Integer();
        const std::string& text = entries_as_text_.emplace_back(
            fmt::format("{}[{}]: {}", map, keys, count ? std::to_string(*count) : "?"));
        RETURN_IF_ERROR(importer_.Charge(text.size()));
        for (LineReader lines(text); lines.NextContent();) {
          RETURN_IF_ERROR(ReadLine(lines.line(), number));
        }
      }
    }
    return {};
  }

  Result<> ReadLine(std::string_view line, std::uint64_t number) {
    const auto opened = TakeOpening(line);
    if (opened) {
      if (entry_) SkipEntry("it has no value");
      entry_ = std::make_unique<Entry>(*opened, number);
    } else if (!entry_) {
      if (!line.empty() && !IsBpfToolChatter(line)) importer_.Skip("it is not part of a map");
      return {};
    }

    const auto value = TakeClosing(line);
    if (!value && (line.ends_with("]:") || line.contains("]: "))) {
      SkipEntry("its value is not a number");
    } else if (opened || value || line.starts_with(',')) {
      entry_->AddKeys(line);
      in_stack_ = false;
    } else {
      if (!std::exchange(in_stack_, true)) entry_->stacks.emplace_back();
      entry_->stacks.back().push_back(line);
      RETURN_IF_ERROR(importer_.CheckDepth(entry_->stacks.back().size()));
    }
    if (!value) return {};

    Entry entry = std::move(*entry_);
    entry_.reset();
    entry.value = *value;
    if (!entry.stacks.empty()) return Add(entry);
    stackless_.push_back(std::move(entry));
    return importer_.Charge(sizeof(Entry));
  }

  void SkipEntry(std::string_view why) {
    importer_.At("line", entry_->line);
    importer_.Skip(why);
    entry_.reset();
  }

  // Of two stacks the first is the kernel's, as is usual, unless the second shows that it is.
  Result<> Add(const Entry& entry) {
    std::size_t kernel_part = entry.stacks.size() == 2 ? 0 : entry.stacks.size();
    for (std::size_t i = 0; i < entry.stacks.size(); ++i) {
      if (BpfFrames::IsKernelEntry(entry.stacks[i].back())) kernel_part = i;
    }
    std::vector<std::string_view> kernel;
    std::vector<std::string_view> user;
    for (std::size_t i = 0; i < entry.stacks.size(); ++i) {
      auto& part = i == kernel_part ? kernel : user;
      part.insert(part.end(), entry.stacks[i].begin(), entry.stacks[i].end());
    }
    const std::uint32_t type = importer_.AddType(entry.map == "@" ? "samples" : entry.map, "count");
    types_.emplace(entry.map, type);
    const LabelText keys{"key", entry.other_keys};
    return importer_.Add({.type = type,
                          .stack = importer_.AddStack(frames_.Read(kernel, user)),
                          .labels = importer_.AddLabels({&keys, 1})},
                         entry.value);
  }

  Importer& importer_;
  BpfFrames frames_;
  std::unique_ptr<Entry> entry_;  // Being read.
  bool in_stack_ = false;
  std::deque<std::string> entries_as_text_;  // From JSON. Frames and types keep views of them.
  std::vector<Entry> stackless_;
  std::map<std::string_view, std::uint32_t> types_;  // By the map's name.
};

}  // namespace

bool IsBpftrace(std::string_view text) {
  constexpr int kLinesToSniff = 10'000;  // Other maps may be printed first.
  LineReader lines(text);
  for (int seen = 0; seen < kLinesToSniff && lines.NextContent(); ++seen) {
    std::string_view line = lines.line();
    if (IsJsonMap(line)) return true;
    if (TakeOpening(line) && (line.empty() || line.ends_with(','))) return true;
  }
  return false;
}

Result<> ReadBpftrace(std::string_view text, Importer& importer) {
  return BpftraceReader(importer).Read(text);
}

}  // namespace pilotlight
