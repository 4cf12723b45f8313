#include "cli/usage/config_file.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMostBytes = 1 << 20;

std::string_view Unquoted(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && value.front() == value.back() &&
                         (value.front() == '"' || value.front() == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

Result<> AppendLines(const std::string& path, std::vector<ConfigLine>& lines) {
  const Result<std::string> text = ReadFile(path, kMostBytes);
  if (!text)
    return Fail(text.error().Advise("give --config a file or directory that you can read"));
  std::string section;
  std::string_view rest = *text;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = Trim(TakeUntil(rest, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = Trim(line.substr(1, line.size() - 2));
      continue;
    }
    const std::string place = fmt::format("{}:{}", path, number);
    if (!line.contains('=')) {
      return Fail(ErrorCode::kUsage, "{}: not a setting; write it like retention = 30d", place);
    }
    const std::string name(Trim(TakeUntil(line, '=')));
    lines.push_back({place, section, name, std::string(Unquoted(Trim(line)))});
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
