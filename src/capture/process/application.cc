#include "capture/process/application.h"

#include "capture/process/environment.h"
#include "capture/process/project_name.h"
#include "capture/process/words.h"

namespace pilotlight {
namespace {

using namespace std::string_view_literals;
using Words = std::vector<std::string_view>;

constexpr std::size_t kMaxWords = 64;  // Each may cost a search for files.

constexpr std::string_view kPythonLaunchers =
    "celery celeryd daphne django django-admin dramatiq fastapi flask granian gunicorn gunicorn3 "
    "hypercorn manage.py quart sanic uvicorn uwsgi waitress waitress-serve";
constexpr std::string_view kNodeLaunchers =
    "babel-node nest next next-server nodemon nuxi nuxt remix-serve ts-node ts-node-dev tsx";
constexpr std::string_view kRubyLaunchers = "puma rackup rails sidekiq thin unicorn unicorn_rails";

std::string_view Stem(std::string_view name) { return name.substr(0, name.rfind('.')); }
std::string_view Directory(std::string_view path) { return path.substr(0, path.rfind('/')); }

// A title is one word that holds several, as in "gunicorn: worker [shop:app]".
Words SplitCommandLine(std::string_view line) {
  Words words = SplitText(line, '\0');
  if (words.size() == 1) {
    words = SplitText(words.front(), ' ');
    for (std::string_view& word : words) {
      word.remove_prefix(std::min(word.find_first_not_of("[("), word.size()));
      word = word.substr(0, word.find_last_not_of("]):") + 1);
    }
  }
  words.resize(std::clamp(words.size(), 1UL, kMaxWords));
  return words;
}

// The first value of any of `options`, whether it follows an "=" or is the next word.
std::string_view OptionValue(const Words& words, std::string_view options) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::string_view value = words[index];
    if (!Lists(options, TakeUntil(value, '='))) continue;
    return value.empty() && index + 1 < words.size() ? words[index + 1] : value;
  }
  return {};
}

// "shop" in "src.shop.wsgi:application", "shop.py" and "/srv/shop/wsgi.py".
std::string ModuleName(std::string_view module) {
  module = TakeUntil(module, ':');
  if (module.ends_with(".py")) return FolderName(Stem(module));
  if (!IsPlainName(module) || std::isdigit(static_cast<unsigned char>(module.front())) != 0) {
    return {};
  }
  for (const std::string_view part : SplitText(module, '.')) {
    if (!IsGenericName(part)) return std::string(part);
    if (part != "src" && part != "apps") break;  // What is inside "app" is only a part of it.
  }
  return {};
}

class Namer {
 public:
  Namer(const Invocation& invocation, const Script& script, const TaskFiles& files)
      : invocation_(invocation),
        script_(script),
        files_(files),
        interpreter_(invocation.exe.starts_with("uwsgi") ? "python"
                                                         : InterpreterOf(invocation.exe)),
        words_(SplitCommandLine(invocation.line)),
        program_(script.name.empty() ? BaseName(words_.front()) : script.name) {}

  std::string Name() const {
    if (interpreter_ == "python") return Python();
    if (interpreter_ == "node") return Node();
    if (interpreter_ == "java") return Java();
    if (interpreter_ == "ruby") return Ruby();
    const bool is_php_entry = interpreter_ == "php" && Lists("artisan index.php", script_.name);
    return is_php_entry ? Project(Directory(script_.path)) : "";
  }

 private:
  std::string Project(std::string_view directory) const {
    const std::string declared = DeclaredProjectName(interpreter_, directory, files_);
    return declared.empty() ? FolderName(directory) : declared;
  }

  // A script keeps its own name, unless that says nothing, or says little and its project has one.
  std::string ProjectOfScript(std::string_view path) const {
    const std::string_view stem = Stem(BaseName(path));
    if (Lists("index __main__ package www", stem)) return Project(Directory(path));
    return IsGenericName(stem) ? DeclaredProjectName(interpreter_, Directory(path), files_) : "";
  }

  std::string Python() const {
    if (Lists(kPythonLaunchers, program_) || invocation_.exe.starts_with("uwsgi"))
      return Launched();
    if (!script_.path.empty()) return ProjectOfScript(script_.path);
    const bool is_generic_module = !script_.name.empty() && ModuleName(script_.name).empty();
    return is_generic_module ? Project(files_.CurrentDirectory()) : "";
  }

  std::string Launched() const {
    std::string_view module = NamedModule();
    for (const std::string_view variable : {"FLASK_APP", "DJANGO_SETTINGS_MODULE"}) {
      if (module.empty()) module = Variable(invocation_.environment, variable);
    }
    if (program_ == "manage.py") return Project(Directory(script_.path));
    std::string name = ModuleName(module);
    if (!name.empty()) return name;
    const std::string_view folder = OptionValue(words_, "--chdir --app-dir");
    return Project(folder.starts_with('/') ? std::string(folder) : files_.CurrentDirectory());
  }

  std::string_view NamedModule() const {
    if (program_.starts_with("gunicorn")) {
      // Its title shows the one or the other, and must give the same name.
      if (words_.size() == 3 && Lists("master worker", words_[1])) return words_[2];
      if (const auto name = OptionValue(words_, "-n --name"); !name.empty()) return name;
    }
    const std::string_view named = OptionValue(words_, "-A --app --module -w --wsgi --wsgi-file");
    if (!ModuleName(named).empty()) return named;
    // Any other word could be the value of an option, so it must be a module of the application.
    const auto found = std::ranges::find_if(
        words_.rbegin(), words_.rend(), [&](std::string_view word) { return IsApplication(word); });
    return found == words_.rend() ? "" : *found;
  }

  bool IsApplication(std::string_view word) const {
    const std::string_view module = TakeUntil(word, ':');
    const std::string_view object = TakeUntil(word, '(');
    if (!IsPlainName(module) || module.starts_with('-')) return false;
    if (Lists("app application create_app", object)) return true;
    if (module.ends_with(".wsgi") || module.ends_with(".asgi")) return true;
    if (object.empty()) return program_ == "fastapi" && module.ends_with(".py");
    std::string path(module);
    std::ranges::replace(path, '.', '/');
    const std::string_view folder = OptionValue(words_, "--chdir --app-dir --pythonpath");
    if (!folder.empty()) path = fmt::format("{}/{}", folder, path);
    return files_.Open(path + ".py") || files_.Open(path + "/__init__.py");
  }

  std::string Node() const {
    const auto variable = [&](std::string_view name) {
      return Variable(invocation_.environment, name);
    };
    // pm2 loads the script into a process of its own, and sets the title.
    if (const std::string_view path = variable("pm_exec_path");
        !path.empty() && (script_.name.empty() || script_.name.starts_with("ProcessContainer"))) {
      const std::string_view name = variable("name");
      return IsPlainName(name) && !IsGenericName(name) ? std::string(name)
                                                       : Project(Directory(path));
    }
    if (Lists(kNodeLaunchers, program_)) return Project(files_.CurrentDirectory());
    if (!script_.path.empty()) return ProjectOfScript(script_.path);
    const bool has_title = InterpreterOf(program_).empty();
    if (!has_title) return {};
    if (Lists("npm npx pnpm yarn PM2", program_)) return std::string(program_);
    return DeclaredProjectName(interpreter_, files_.CurrentDirectory(), files_);
  }

  std::string Java() const {
    for (const auto property : {"-Dotel.service.name"sv, "-Dspring.application.name"sv}) {
      const std::string_view name = OptionValue(words_, property);
      if (IsPlainName(name)) return std::string(name);
    }
    const std::string_view name = script_.name;
    if (name.starts_with("org.springframework.boot.loader.")) {
      return FolderName(files_.CurrentDirectory());
    }
    if (!name.ends_with(".jar") && !name.ends_with(".war")) return {};
    // A version in the name would make each release another service.
    std::string_view stem = Stem(name);
    for (std::size_t dash = 1; dash + 1 < stem.size(); ++dash) {
      const std::string_view rest = stem.substr(dash + 1);
      const std::size_t digits = rest.find_first_not_of("0123456789");
      if (stem[dash] == '-' && digits != 0 && digits < rest.size() && rest[digits] == '.') {
        stem = stem.substr(0, dash);
      }
    }
    if (IsGenericName(stem) || stem == "quarkus-run") {
      std::string folder = FolderName(Directory(files_.Find(OptionValue(words_, "-jar"))));
      if (!folder.empty()) return folder;
    }
    return stem == Stem(name) ? "" : fmt::format("{}{}", stem, name.substr(name.rfind('.')));
  }

  std::string Ruby() const {
    const auto is_launcher = [](std::string_view word) { return Lists(kRubyLaunchers, word); };
    const bool is_bundled = program_ == "bundle" && std::ranges::any_of(words_, is_launcher);
    return is_launcher(program_) || is_bundled ? FolderName(files_.CurrentDirectory()) : "";
  }

  const Invocation& invocation_;
  const Script& script_;
  const TaskFiles& files_;
  std::string_view interpreter_;
  Words words_;
  std::string_view program_;  // The script, or else the first word of the title.
};

}  // namespace

bool RunsApplications(std::string_view exe) {
  return !InterpreterOf(exe).empty() || exe.starts_with("uwsgi");
}

std::string ApplicationName(const Invocation& invocation, const Script& script,
                            const TaskFiles& files) {
  return Namer(invocation, script, files).Name();
}

bool IsLauncherUnit(std::string_view unit) {
  return Lists(kPythonLaunchers, unit) || Lists(kRubyLaunchers, unit) ||
         Lists("supervisor supervisord", unit) || unit.starts_with("pm2-") ||
         (unit.starts_with("php") && unit.ends_with("-fpm"));
}

}  // namespace pilotlight
