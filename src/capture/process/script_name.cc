#include "capture/process/script_name.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/file.h"
#include "base/proc_fs.h"
#include "capture/process/words.h"

namespace pilotlight {
namespace {

// Each list is of words between spaces. An option that is in none is unknown.
struct Interpreter {
  std::string_view name;  // Without a version.
  std::string_view extensions;
  std::string_view switches;   // Options without a value.
  std::string_view valued;     // The value is attached, or is the next word.
  std::string_view no_script;  // The program is text on the command line, or standard input.
  std::string_view module;     // The value is what runs.
  std::string_view implied;    // What the interpreter may append to the script's path.
};

constexpr Interpreter kPython{.name = "python",
                              .extensions = ".py .pyc .pyz",
                              .switches = "-b -B -d -E -i -I -O -P -q -R -s -S -t -u -v -x",
                              .valued = "-W -X --check-hash-based-pycs --jit",
                              .no_script = "-c",
                              .module = "-m",
                              .implied = "/__main__.py"};
constexpr Interpreter kJava{
    .name = "java",
    .extensions = ".jar .war .java",
    .switches =
        "-jar -server -client -ea -da -esa -dsa -enableassertions -disableassertions "
        "-verbose -showversion -noverify --show-version --enable-preview",
    .valued =
        "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
        "--add-opens --add-exports --add-reads --patch-module --limit-modules "
        "--enable-native-access --source",
    .module = "-m --module"};
constexpr Interpreter kNode{
    .name = "node",
    .extensions = ".js .mjs .cjs .ts .mts .cts",
    .valued =
        "-r --require --import --loader --experimental-loader --title --env-file -C "
        "--conditions",
    .no_script = "-e --eval -p --print",
    .implied = ".js /index.js /package.json"};
constexpr Interpreter kShell{
    .name = "bash",
    .extensions = ".sh .bash",
    .switches =
        "-a -b -e -f -h -i -l -m -p -r -u -v -x -B -C -E -H -P -T --login --noprofile "
        "--norc --posix",
    .valued = "-o -O --rcfile --init-file",
    .no_script = "-c -s"};
constexpr std::array kInterpreters{
    kPython,
    kJava,
    kNode,
    kShell,
    Interpreter{"ruby", ".rb .ru", "-a -d -l -n -p -v -w", "-I -r -C -E", "-e"},
    Interpreter{"perl", ".pl .cgi", "-a -n -p -t -T -w -W -X", "-I", "-e -E"},
    Interpreter{"php", ".php .phar", "-f -n -q", "-c -d -S -t", "-r -B -R -E"},
};

const Interpreter* FindInterpreter(std::string_view exe) {
  std::string_view name = exe.substr(0, exe.find_first_of("0123456789"));
  if (name == "pypy") name = "python";
  if (name == "nodejs") name = "node";
  if (name == "dash") name = "bash";
  const auto* found = std::ranges::find(kInterpreters, name, &Interpreter::name);
  return found == kInterpreters.end() ? nullptr : found;
}

// Reads a command line up to its first operand.
class OptionParser {
 public:
  struct Operand {
    std::string_view word;  // Empty if there is none.
    bool is_module = false;
  };

  OptionParser(const Interpreter& interpreter, const TaskFiles& files)
      : syntax_(interpreter), files_(files) {}

  // `words` each end with a NUL.
  Operand Parse(std::string_view words) {
    while (!words.empty()) {
      const std::string_view word = TakeUntil(words, '\0');
      if (word == "--") return {TakeUntil(words, '\0')};
      if (word == "-") return {};
      if (is_java() && word.starts_with('@')) {
        ParseArgumentFile(word.substr(1), "");
      } else if (word.starts_with('-') || (syntax_.name == kShell.name && word.starts_with('+'))) {
        if (const std::optional<Operand> operand = ParseOption(word, words)) return *operand;
      } else {
        return {word, is_java()};
      }
    }
    return {};
  }

  bool knew_all() const { return knew_all_; }

 private:
  bool is_java() const { return syntax_.name == kJava.name; }

  std::optional<Operand> ParseOption(std::string_view word, std::string_view& words) {
    if (is_java() || word.starts_with("--")) {
      // Java's -Dname=value, -Xmx1g, -verbose:gc and the like are each one word.
      const bool is_one_word = word.starts_with("-D") || word.starts_with("-X") ||
                               word.find_first_of("=:") != std::string_view::npos;
      const std::string_view option = TakeUntil(word, '=');
      return Apply(option, word, is_java() && is_one_word, words);
    }
    // Short options can be run together, as in "sh -ce" and "python -um".
    for (word.remove_prefix(1); !word.empty();) {
      const std::string option{'-', word.front()};
      word.remove_prefix(1);
      if (!Lists(syntax_.switches, option)) return Apply(option, word, false, words);
    }
    return std::nullopt;
  }

  std::optional<Operand> Apply(std::string_view option, std::string_view attached, bool is_one_word,
                               std::string_view& words) {
    if (Lists(syntax_.no_script, option)) return Operand{};
    const bool is_module = Lists(syntax_.module, option);
    if (is_module || Lists(syntax_.valued, option)) {
      const std::string_view value = attached.empty() ? TakeUntil(words, '\0') : attached;
      if (is_java() && attached.empty() && value.starts_with('@')) {
        ParseArgumentFile(value.substr(1), fmt::format("{}{}", option, '\0'));
      }
      if (is_module) return Operand{value, true};
    } else if (!is_one_word && !Lists(syntax_.switches, option)) {
      knew_all_ = false;
    }
    return std::nullopt;
  }

  // Java puts the words of an @file in its place, even where the value of an option stands, which
  // is then in `words`. If they name the main class, what follows is the program's arguments. No
  // name is taken from the file itself, which the process may have no right to read.
  void ParseArgumentFile(std::string_view path, std::string words) {
    constexpr std::size_t kMaxBytes = 1 << 20;
    const Result<std::string> text = ReadAll(files_.Open(path).get(), kMaxBytes);
    for (const std::string_view line : SplitText(text ? *text : std::string_view(), '\n')) {
      if (Trim(line).starts_with('#')) continue;
      char quote = 0;
      for (const char letter : fmt::format("{} ", line)) {
        if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
          quote = quote == 0 ? letter : 0;
        } else if (quote != 0 || std::isspace(static_cast<unsigned char>(letter)) == 0) {
          words += letter;
        } else if (!words.empty() && words.back() != '\0') {
          words += '\0';
        }
      }
      // Empty words and words that span lines would be miscounted.
      knew_all_ &= quote == 0 && !line.contains("\"\"") && !line.contains("''");
    }
    knew_all_ &= text && words.find_first_of("@#\\") == std::string::npos;
    constexpr std::string_view kNextWord = "<next>";
    knew_all_ = knew_all_ && Parse(words.append(kNextWord)).word == kNextWord && knew_all_;
  }

  const Interpreter& syntax_;
  const TaskFiles& files_;
  bool knew_all_ = true;
};

bool HasExtension(const Interpreter& interpreter, std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos && Lists(interpreter.extensions, path.substr(dot));
}

bool HasShebang(const UniqueFd& file) {
  std::array<char, 2> start{};
  return pread(file.get(), start.data(), start.size(), 0) == 2 && start == std::array{'#', '!'};
}

// Wherever a shell has gone since, it holds its script open: bash as 255, dash as 10.
std::string HeldScript(std::string_view word, int task) {
  for (const char* link : {"fd/255", "fd/10"}) {
    const std::string held = ReadProcLink(task, link);
    const std::string_view path = WithoutDeletedMark(held);
    if (path.starts_with('/') && BaseName(path) == BaseName(word)) return std::string(path);
  }
  return {};
}

// Empty unless `word` names a script.
std::string ScriptPath(const Interpreter& interpreter, std::string_view word, bool knew_options,
                       const TaskFiles& files) {
  std::string path = files.Find(word);
  if (!path.empty()) {
    const bool is_script =
        knew_options || HasExtension(interpreter, word) || HasShebang(files.Open(path));
    return is_script ? path : "";
  }
  if (interpreter.name == kShell.name) return HeldScript(word, files.task());
  for (const std::string_view suffix : SplitText(interpreter.implied, ' ')) {
    if (path.empty()) path = files.Find(fmt::format("{}{}", word, suffix));
  }
  return path;
}

}  // namespace

std::string_view InterpreterOf(std::string_view exe) {
  const Interpreter* interpreter = FindInterpreter(exe);
  return interpreter == nullptr ? "" : interpreter->name;
}

Script FindScript(std::string_view exe, std::string_view command_line, const TaskFiles& files) {
  const Interpreter* interpreter = FindInterpreter(exe);
  if (interpreter == nullptr) return {};
  TakeUntil(command_line, '\0');
  OptionParser parser(*interpreter, files);
  const auto [word, is_module] = parser.Parse(command_line);
  if (word.empty() || word.contains("://")) return {};
  const std::string name(IsPlainName(BaseName(word)) ? BaseName(word) : "");
  if (is_module && parser.knew_all()) return {name};
  std::string path = ScriptPath(*interpreter, word, parser.knew_all(), files);
  return path.empty() ? Script() : Script{name, std::move(path)};
}

}  // namespace pilotlight
