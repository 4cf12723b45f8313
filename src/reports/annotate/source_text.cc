#include "reports/annotate/source_text.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/file.h"

namespace pilotlight {
namespace {

constexpr std::size_t kLargestFile = 16 << 20;
constexpr std::size_t kLongestLine = 400;
constexpr std::size_t kMaxFiles = 32;
constexpr std::uint32_t kContextLines = 3;

using Reader = std::function<Result<std::string>(std::string_view path)>;

Result<std::string> ReadInRoot(int root, std::string_view path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenInRoot(root, std::string(path)));
  return ReadAll(file.get(), kLargestFile);
}

Result<std::string> ReadBelow(int root, std::string_view path) {
  while (true) {
    Result<std::string> text = ReadInRoot(root, path);
    const std::size_t slash = path.find('/');
    if (text || slash == path.npos) return text;
    path.remove_prefix(slash + 1);
  }
}

// Of one file.
void AddText(std::string_view text, const std::string& file,
             std::map<std::uint32_t, Annotation::SourceLine>& lines) {
  std::vector<std::uint32_t> sampled;
  sampled.reserve(lines.size());
  for (const auto& [number, line] : lines) sampled.push_back(number);
  for (std::uint32_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string_view content = text.substr(0, std::min(end, kLongestLine));
    text.remove_prefix(std::min(end + 1, text.size()));
    const auto near = std::ranges::lower_bound(sampled, number - std::min(number, kContextLines));
    if (near == sampled.end()) return;
    if (*near > number + kContextLines) continue;
    if (content.ends_with('\r')) content.remove_suffix(1);
    lines.try_emplace(number, Annotation::SourceLine{file, number}).first->second.text = content;
  }
}

void AddTexts(Annotation& annotation, const Reader& read) {
  std::map<std::string, std::map<std::uint32_t, Annotation::SourceLine>> files;
  for (const Annotation::SourceLine& line : annotation.lines) files[line.file][line.line] = line;
  annotation.lines.clear();
  std::size_t tried = 0;
  for (auto& [file, lines] : files) {
    if (!file.empty() && ++tried <= kMaxFiles) {
      if (const Result<std::string> text = read(file); !text) {
        annotation.notes.push_back(
            fmt::format("cannot find {}; give its tree as --source-root", file));
      } else if (AddText(*text, file, lines); !lines.rbegin()->second.text) {
        annotation.notes.push_back(
            fmt::format("{} is too short to be the file that was compiled", file));
      }
    }
    for (auto& [number, line] : lines) annotation.lines.push_back(std::move(line));
  }
}

}  // namespace

Result<> AddSourceText(Annotation& annotation, const std::string& root) {
  ASSIGN_OR_RETURN(const UniqueFd directory, OpenFile(root, O_PATH | O_DIRECTORY));
  AddTexts(annotation,
           [&directory](std::string_view path) { return ReadBelow(directory.get(), path); });
  return {};
}

Result<> AddLocalSourceText(Annotation& annotation) {
  ASSIGN_OR_RETURN(const UniqueFd root, OpenFile("/", O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const UniqueFd here, OpenFile(".", O_PATH | O_DIRECTORY));
  AddTexts(annotation, [&](std::string_view path) {
    if (path.starts_with('/')) {
      if (Result<std::string> text = ReadInRoot(root.get(), path)) return text;
    }
    return ReadBelow(here.get(), path);
  });
  return {};
}

}  // namespace pilotlight
