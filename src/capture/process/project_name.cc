#include "capture/process/project_name.h"

#include <simdjson.h>

#include "base/file.h"
#include "capture/process/words.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxManifestBytes = 256 << 10;
constexpr int kMaxLevels = 6;

constexpr std::string_view kGenericNames =
    "__main__ app application apps asgi bin build celery code conf config core current data deploy "
    "dist etc html index latest lib libs local main manage mnt opt out project public release "
    "releases root run server settings share site source src srv standalone start target tasks tmp "
    "usr var work workspace wsgi www .next .output quarkus-app";

std::string_view Parent(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

std::string NameInPackageJson(const std::string& text) {
  simdjson::dom::parser parser;
  std::string_view name;
  if (parser.parse(text)["name"].get(name) != simdjson::SUCCESS) return {};
  return std::string(BaseName(name));  // Without the "@scope/".
}

std::string NameInPyproject(std::string_view text) {
  bool in_project = false;
  for (std::string_view line : SplitText(text, '\n')) {
    line = Trim(TakeUntil(line, '#'));
    if (line.starts_with('[')) in_project = line == "[project]" || line == "[tool.poetry]";
    if (!in_project || Trim(TakeUntil(line, '=')) != "name") continue;
    line = Trim(line);
    if (line.size() > 2) return std::string(line.substr(1, line.size() - 2));
  }
  return {};
}

// "20240131", "v1.4" or a commit: a name that the next deploy would change.
bool IsRelease(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  const auto has_only = [&](const char* letters) {
    return name.find_first_not_of(letters) == std::string_view::npos;
  };
  return has_only("0123456789.-_TZ") || (name.size() >= 7 && has_only("0123456789abcdef"));
}

}  // namespace

bool IsGenericName(std::string_view name) { return Lists(kGenericNames, name); }

std::string DeclaredProjectName(std::string_view interpreter, std::string_view directory,
                                const TaskFiles& files) {
  const bool is_node = interpreter == "node";
  if (!is_node && interpreter != "python") return {};
  const char* manifest = is_node ? "package.json" : "pyproject.toml";
  for (int level = 0; level < kMaxLevels; ++level, directory = Parent(directory)) {
    const UniqueFd file = files.Open(fmt::format("{}/{}", directory, manifest));
    if (Result<std::string> text = ReadAll(file.get(), kMaxManifestBytes)) {
      constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
      if (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
      // A package.json without a name may only say what kind of modules its folder has.
      std::string name = is_node ? NameInPackageJson(*text) : NameInPyproject(*text);
      if (!name.empty()) return IsPlainName(name) && !IsGenericName(name) ? name : "";
    }
    if (directory.empty()) break;
  }
  return {};
}

std::string FolderName(std::string_view directory) {
  for (; !directory.empty(); directory = Parent(directory)) {
    const std::string_view name = BaseName(directory);
    if (name == "home" || BaseName(Parent(directory)) == "home") break;  // A user's name.
    if (!IsGenericName(name) && !IsRelease(name)) return IsPlainName(name) ? std::string(name) : "";
  }
  return {};
}

}  // namespace pilotlight
