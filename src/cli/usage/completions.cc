#include "cli/usage/completions.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {
namespace {

using Flag = Flags::Flag;

// What a shell can offer as a flag's value.
enum class Offer { kNothing, kWords, kFiles, kDirectories };

Offer OfferFor(const Flag& flag) {
  if (!flag.words.empty()) return Offer::kWords;
  if (flag.is_positional()) return Offer::kFiles;
  if (flag.placeholder == "DIR") return Offer::kDirectories;
  for (const std::string_view path : {"FILE", "PATH", "SOURCE", "STORE", "NEW"}) {
    if (flag.placeholder.starts_with(path)) return Offer::kFiles;
  }
  return Offer::kNothing;
}

// "symbols" and "add", or "top" and nothing.
struct Name {
  explicit Name(const Description& command) : second(command.about.name) {
    first = TakeUntil(second, ' ');
  }
  std::string_view first;
  std::string_view second;
};

std::string Escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.contains(letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string DoubleQuoted(std::string_view text, std::string_view special = "\\\"$`") {
  return fmt::format("\"{}\"", Escaped(text, special));
}

std::string BashOffer(const Flag& flag) {
  switch (OfferFor(flag)) {
    case Offer::kWords:
      return fmt::format("_pilotlight_offer -W '{}'", flag.words);
    case Offer::kFiles:
      return "compopt -o default";
    case Offer::kDirectories:
      return "compopt -o dirnames";
    case Offer::kNothing:
      break;
  }
  return ":";
}

std::string BashCase(const Description& command) {
  const Name name(command);
  std::string text = fmt::format("    {})\n", name.first);
  if (!name.second.empty()) {
    text += fmt::format("      ((COMP_CWORD == 2)) && {{ _pilotlight_offer -W {}; return; }}\n",
                        name.second);
  }
  text += "      case $previous in\n";
  std::string options = "--help";
  std::string arguments = ":";
  for (const Flag& flag : command.flags.all()) {
    if (flag.is_positional()) {
      arguments = BashOffer(flag);
      continue;
    }
    options += fmt::format(" --{}", flag.long_name());
    if (flag.is_switch()) continue;
    std::string pattern = flag.names;
    std::ranges::replace(pattern, ',', '|');
    text += fmt::format("        {}) {}; return ;;\n", pattern, BashOffer(flag));
  }
  return text + fmt::format(
                    "      esac\n"
                    "      if [[ $current == -* ]]; then _pilotlight_offer -W '{}'; else {}; fi\n"
                    "      ;;\n",
                    options, arguments);
}

std::string ZshAction(const Flag& flag) {
  if (flag.names == "CMD") return "_normal";
  switch (OfferFor(flag)) {
    case Offer::kWords:
      return fmt::format("({})", flag.words);
    case Offer::kFiles:
      return "_files";
    case Offer::kDirectories:
      return "_files -/";
    case Offer::kNothing:
      break;
  }
  return " ";
}

std::string ZshCase(const Description& command) {
  const Name name(command);
  std::string text = fmt::format("  {})\n    _arguments -S '--help[Show the options]'", name.first);
  const auto add = [&](const std::string& spec) { text += " \\\n      " + DoubleQuoted(spec); };
  if (!name.second.empty()) add(fmt::format(":command:({})", name.second));
  for (const Flag& flag : command.flags.all()) {
    if (flag.is_positional()) {
      const std::string_view count = flag.names == "CMD" ? "*::" : flag.many ? "*" : "";
      add(fmt::format("{}:{}:{}", count, flag.names, ZshAction(flag)));
      continue;
    }
    const std::string value =
        flag.is_switch() ? ""
                         : fmt::format(":{}:{}", Escaped(flag.placeholder, ":"), ZshAction(flag));
    for (const std::string_view spelling : SplitText(flag.names, ',')) {
      add(fmt::format("{}{}[{}]{}", flag.many ? "*" : "", spelling, Escaped(flag.help, "[]:"),
                      value));
    }
  }
  return text + "\n    ;;\n";
}

std::string FishLine(std::string_view condition, std::string_view what, std::string_view help) {
  return fmt::format("complete -c pilotlight -n '{}' {} -d {}\n", condition, what,
                     DoubleQuoted(help, "\\\"$"));
}

std::string FishFlag(const Flag& flag) {
  std::string text;
  for (const std::string_view name : SplitText(flag.names, ',')) {
    if (name.starts_with("--")) text += fmt::format("-l {} ", name.substr(2));
    if (name.size() == 2 && name.starts_with('-')) text += fmt::format("-s {} ", name.substr(1));
  }
  if (flag.is_switch()) return text + "-f";
  switch (OfferFor(flag)) {
    case Offer::kWords:
      return text + fmt::format("-x -a '{}'", flag.words);
    case Offer::kFiles:
      return text + "-r -F";
    case Offer::kDirectories:
      return text + "-x -a '(__fish_complete_directories)'";
    case Offer::kNothing:
      break;
  }
  return text + "-x";
}

}  // namespace

std::string BashCompletions(std::span<const Description> commands) {
  std::string names;
  std::string cases;
  for (const Description& command : commands) {
    names += fmt::format("{} ", Name(command).first);
    cases += BashCase(command);
  }
  return fmt::format(R"(# bash completion for pilotlight
_pilotlight_offer() {{ mapfile -t COMPREPLY < <(compgen "$@" -- "$current"); }}

_pilotlight() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  COMPREPLY=()
  ((COMP_CWORD == 1)) && {{ _pilotlight_offer -W '{}--help --version'; return; }}
  case ${{COMP_WORDS[1]}} in
{}  esac
}}
complete -F _pilotlight pilotlight
)",
                     names, cases);
}

std::string ZshCompletions(std::span<const Description> commands) {
  std::string names;
  std::string cases;
  for (const Description& command : commands) {
    const std::string entry = fmt::format("{}:{}", Name(command).first, command.about.summary);
    names += fmt::format("  {}\n", DoubleQuoted(entry));
    cases += ZshCase(command);
  }
  return fmt::format(R"(#compdef pilotlight
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string FishCompletions(std::span<const Description> commands) {
  std::string text = "# fish completion for pilotlight\ncomplete -c pilotlight -l help\n";
  for (const Description& command : commands) {
    const Name name(command);
    text += FishLine("__fish_use_subcommand", fmt::format("-f -a {}", name.first),
                     command.about.summary);
    const std::string chosen = fmt::format("__fish_seen_subcommand_from {}", name.first);
    if (!name.second.empty()) {
      text +=
          FishLine(fmt::format("{}; and not __fish_seen_subcommand_from {}", chosen, name.second),
                   fmt::format("-f -a {}", name.second), command.about.summary);
    }
    for (const Flag& flag : command.flags.all()) {
      if (flag.is_positional() && flag.words.empty()) continue;  // Files are fish's default.
      text += FishLine(chosen, FishFlag(flag), flag.help);
    }
  }
  return text;
}

}  // namespace pilotlight
