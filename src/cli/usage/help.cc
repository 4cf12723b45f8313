#include "cli/usage/help.h"

#include <optional>

namespace pilotlight {
namespace {

void WriteEntry(std::string_view name, std::string_view text, std::size_t column, Terminal& out) {
  const std::string start = fmt::format("  {}", name);
  out.Write(start, Tone::kAccent);
  const bool fits = start.size() + 2 <= column;
  if (!fits) out.EndLine();
  out.Write(std::string(fits ? column - start.size() : column, ' '))
      .Line(text, Tone::kPlain, column);
}

void WriteFlags(const Flags& flags, bool positional, Terminal& out) {
  constexpr std::size_t kColumn = 28;
  bool is_first = true;
  for (const Flags::Flag& flag : flags.all()) {
    if (flag.is_positional() != positional) continue;
    if (std::exchange(is_first, false)) {
      out.Line().Line(positional ? "Arguments:" : "Options:", Tone::kStrong);
    }
    WriteEntry(Spelling(flag), flag.help, kColumn, out);
  }
}

}  // namespace

void WriteOverview(std::span<const Description> commands, Terminal& out) {
  constexpr std::size_t kColumn = 15;
  out.Line(fmt::format("Pilotlight, {}.", kTagline)).Line();
  out.Line("Usage: pilotlight COMMAND [OPTIONS]");
  std::optional<Command::Group> group;
  for (const Description& command : commands) {
    if (std::exchange(group, command.about.group) != command.about.group) {
      out.Line().Line(fmt::format("{}:", GroupTitle(command.about.group)), Tone::kStrong);
    }
    WriteEntry(command.about.name, command.about.summary, kColumn, out);
  }
  out.Line().Line("'pilotlight COMMAND --help' shows a command's options and an example.");
  out.Line("'pilotlight --version' names this build.");
}

void WriteHelp(const Description& command, Terminal& out) {
  out.Line(command.about.summary).Line().Line("Usage: " + Synopsis(command));
  WriteFlags(command.flags, true, out);
  WriteFlags(command.flags, false, out);
  if (command.about.is_service) {
    out.Line().Line(
        "Each option can also come from the environment: --token-file is "
        "PILOTLIGHT_TOKEN_FILE.");
  }
  // Never broken, so that it can be pasted.
  out.Line().Line("Example:", Tone::kStrong).Write("  ").Write(command.about.example).EndLine();
}

}  // namespace pilotlight
