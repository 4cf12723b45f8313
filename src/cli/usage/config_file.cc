#include "cli/usage/config_file.h"

#include <CLI/Config.hpp>
#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/file.h"
#include "base/text.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxBytes = 1 << 20;

// A line ends at LF, CR or both, in any mix.
std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

// A line at a time, as the parser neither counts lines nor reports those that it cannot read.
std::vector<CLI::ConfigItem> ParseIni(std::string_view line) {
  // A value is all the rest of its line: a URL or a path may hold '#', '[' or a space.
  constexpr char kNever = '\n';
  CLI::ConfigBase parser;
  parser.comment(kNever)->arrayBounds(kNever, kNever)->parentSeparator(kNever);
  std::istringstream input{std::string(line)};
  return parser.from_config(input);
}

Result<> AppendLines(const std::string& path, std::vector<ConfigLine>& lines) {
  const Result<std::string> bytes = ReadFile(path, kMaxBytes);
  if (!bytes) {
    return Fail(bytes.error().Advise("give --config a file or directory that you can read"));
  }
  std::string decoded;
  std::string section;
  std::string_view rest = DecodeText(*bytes, decoded);
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = Trim(TakeLine(rest));
    const std::string place = fmt::format("{}:{}", path, number);
    if (line.contains('\0'))
      return Fail(ErrorCode::kUsage, "{}: not text; save it as UTF-8", place);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::vector<CLI::ConfigItem> items = ParseIni(line);
    if (!items.empty() && !items.front().parents.empty()) {
      section = Trim(items.front().parents.front());
    } else if (!items.empty() && line.contains('=')) {
      const std::string& value = items.front().inputs.at(0);
      const bool is_quoted = !line.ends_with(value);
      if (!is_quoted && (line.contains(" #") || line.contains("\t#"))) {
        return Fail(ErrorCode::kUsage,
                    "{}: '#' may or may not start a comment; give a comment its own line, or put "
                    "the value in quotes",
                    place);
      }
      lines.push_back({place, section, items.front().name, value});
    } else {
      return Fail(ErrorCode::kUsage, "{}: not a setting; write it like retention = 30d", place);
    }
  }
  return {};
}

Result<std::vector<std::string>> ConfigFiles(const std::string& path) {
  std::error_code problem;
  if (!std::filesystem::is_directory(path, problem)) return std::vector{path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, problem)) {
    if (entry.path().extension() == ".conf") files.push_back(entry.path());
  }
  if (problem) return FailErrno(problem.value(), "cannot read {}", path);
  std::ranges::sort(files);
  return files;
}

}  // namespace

Result<std::vector<ConfigLine>> ReadConfig(const std::string& path) {
  ASSIGN_OR_RETURN(const auto files, ConfigFiles(path));
  std::vector<ConfigLine> lines;
  for (const std::string& file : files) RETURN_IF_ERROR(AppendLines(file, lines));
  return lines;
}

}  // namespace pilotlight
