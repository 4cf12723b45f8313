#include "capture/process/identity.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace pilotlight {
namespace {

// Options are lists of words between spaces.
struct Interpreter {
  std::string_view name;            // Without a version.
  std::string_view naming_options;  // The next word is what runs.
  std::string_view code_options;    // The next word is program text.
  std::string_view valued_options;  // The next word belongs to the option.
};

constexpr std::string_view kNodeValued =
    " -r --require --import --loader --experimental-loader --title --env-file -C --conditions ";
constexpr auto kInterpreters = std::to_array<Interpreter>({
    {"python", " -m ", " -c ", " -W -X --check-hash-based-pycs "},
    {"pypy", " -m ", " -c ", " -W -X --jit "},
    {"java", " -jar -m --module ", "",
     " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
     "--add-opens "
     "--add-exports --add-reads --patch-module --limit-modules --enable-native-access --source "},
    {"node", "", " -e --eval -p --print ", kNodeValued},
    {"nodejs", "", " -e --eval -p --print ", kNodeValued},
    {"ruby", "", " -e ", " -I -r -C -E "},
    {"perl", "", " -e -E ", " -I "},
    {"php", " -f ", " -r ", " -c -d -S -t "},
    {"bash", "", " -c -s ", " -o -O --rcfile --init-file "},
    {"dash", "", " -c -s ", " -o "},
});

const Interpreter* FindInterpreter(std::string_view exe) {
  const std::string_view name = exe.substr(0, exe.find_first_of("0123456789"));
  const auto* found = std::ranges::find(kInterpreters, name, &Interpreter::name);
  return found == kInterpreters.end() ? nullptr : found;
}

bool Lists(std::string_view options, std::string_view word) {
  return options.contains(fmt::format(" {} ", word));
}

// Short options can be run together, as in "bash -ec" and "python -um".
bool EndsWithOption(const Interpreter& interpreter, std::string_view options,
                    std::string_view word) {
  const bool run_together = interpreter.name != "java" && word.size() > 2 && word.size() <= 5 &&
                            word[1] != '-' && std::islower(static_cast<unsigned char>(word[1]));
  return Lists(options, word) || (run_together && Lists(options, std::string{'-', word.back()}));
}

// Program text or a secret that was taken for a name is unlikely to pass.
std::string AsName(std::string_view word) {
  const std::string_view name = BaseName(word);
  const bool plain = std::ranges::all_of(name, [](unsigned char character) {
    return character >= 0x80 || std::isalnum(character) != 0 ||
           std::string_view("._-+$").contains(character);
  });
  return plain ? std::string(name) : std::string();
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.size() >= 3 && text.front() == '%'
                          ? ParseNumber<unsigned>(text.substr(1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

void ReadEnvironment(std::string_view environment, Identity& identity) {
  std::string attribute_name;
  for (std::string_view value : SplitText(environment, '\0')) {
    const std::string_view variable = TakeUntil(value, '=');
    if (variable == "OTEL_SERVICE_NAME") identity.declared_service = value;
    if (variable != "OTEL_RESOURCE_ATTRIBUTES") continue;
    for (std::string_view attribute : SplitText(value, ',')) {
      const std::string_view key = Trim(TakeUntil(attribute, '='));
      if (key == "service.name") attribute_name = PercentDecoded(Trim(attribute));
      if (key == "service.version") identity.version = PercentDecoded(Trim(attribute));
    }
  }
  if (identity.declared_service.empty()) identity.declared_service = attribute_name;
}

// Docker, containerd, CRI-O and Podman all put a 64-digit id into one part of the path:
// "docker/ID", "docker-ID.scope", "cri-containerd-ID.scope", "kubepods.slice:cri-containerd:ID".
std::string_view ContainerId(std::string_view part) {
  constexpr std::size_t kIdDigits = 64;
  if (part.contains("conmon")) return {};  // The container's monitor, which runs outside it.
  if (part.ends_with(".scope")) part = part.substr(0, part.rfind('.'));
  const std::string_view id = part.substr(part.find_last_not_of("0123456789abcdef") + 1);
  return id.size() == kIdDigits ? id : std::string_view();
}

void ReadCgroups(std::string_view cgroups, Identity& identity) {
  constexpr std::string_view kServiceSuffix = ".service";
  for (std::string_view path : SplitText(cgroups, '\n')) {
    TakeUntil(path, ':');
    const std::string_view controllers = TakeUntil(path, ':');
    std::string_view service;
    for (const std::string_view part : SplitText(path, '/')) {
      if (const std::string_view id = ContainerId(part); !id.empty()) {
        identity.container = id;
        service = {};  // The runtime's own service is not the container's.
      } else if (part.ends_with(kServiceSuffix) && !part.starts_with("user@")) {
        service = part.substr(0, part.size() - kServiceSuffix.size());
      }
    }
    const bool is_systemds = controllers.empty() || controllers == "name=systemd";
    if (is_systemds && !service.empty()) identity.systemd_service = service;
  }
}

}  // namespace

Identity Identity::Parse(std::string_view environment, std::string_view cgroups) {
  Identity identity;
  ReadEnvironment(environment, identity);
  ReadCgroups(cgroups, identity);
  return identity;
}

std::string_view Identity::ServiceName(std::string_view fallback) const {
  for (const std::string* name : {&declared_service, &systemd_service, &script}) {
    if (!name->empty()) return *name;
  }
  return fallback;
}

bool IsInterpreter(std::string_view exe) { return FindInterpreter(exe) != nullptr; }

std::string ScriptName(std::string_view exe, std::string_view command_line) {
  const Interpreter* interpreter = FindInterpreter(exe);
  if (interpreter == nullptr) return {};
  TakeUntil(command_line, '\0');
  while (!command_line.empty()) {
    const std::string_view word = TakeUntil(command_line, '\0');
    if (word.starts_with('@')) continue;  // A file of Java's options.
    if (!word.starts_with('-')) return AsName(word);
    if (word == "-" || EndsWithOption(*interpreter, interpreter->code_options, word)) return {};
    if (EndsWithOption(*interpreter, interpreter->naming_options, word)) {
      return AsName(TakeUntil(command_line, '\0'));
    }
    if (EndsWithOption(*interpreter, interpreter->valued_options, word)) {
      TakeUntil(command_line, '\0');
    }
  }
  return {};
}

}  // namespace pilotlight
