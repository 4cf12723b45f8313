#include "cli/usage/manual.h"

#include <array>
#include <cctype>

#include "cli/usage/version.h"

namespace pilotlight {
namespace {

struct Term {
  std::string_view name;
  std::string_view meaning;
};

struct Topic {
  std::string_view title;
  std::string_view text;
  std::vector<Term> terms;
};

std::array<Topic, 4> Topics() {
  return {{
      {"Configuration",
       "Every option of up, agent and serve can also come from the environment, or from the file "
       "or directory that --config names. The command line comes first, then the environment, the "
       "command's section, and the lines before any section. The first to name a target or a store "
       "decides it. A switch is true or false. A mistake in a file stops the start, and names its "
       "line.",
       {{"PILOTLIGHT_MAX_DISK=20G",
         "--max-disk 20G, in the environment. Spaces separate the values of a repeatable option"},
        {"max-disk = 20G", "The same in a file. A repeatable option takes a line for each value"},
        {"[agent]", "The lines below are for this command alone"},
        {"# text", "A comment, on a line of its own. Quote a value that has a # after a space"}}},
      {"Environment",
       "These apply to every command that has a use for them.",
       {{"PILOTLIGHT_TOKEN", "The server's token"},
        {"PILOTLIGHT_CA_FILE", "Certificates to trust for https"},
        {"PILOTLIGHT_CLICKHOUSE_PASSWORD", "The password for --clickhouse"},
        {"PILOTLIGHT_CACHE_DIR", "Where unwind tables and name indexes are kept"},
        {"PILOTLIGHT_SYMBOLS_DIR", "Where symbols add keeps its copies"},
        {"PILOTLIGHT_DEBUG", "If set, more is logged"},
        {"http_proxy", "The proxy for http URLs. Loopback is never reached through one"},
        {"https_proxy", "The proxy for https URLs"},
        {"no_proxy", "Hosts, domains and networks to reach directly, between commas"},
        {"DEBUGINFOD_URLS", "Servers to ask for debug files"},
        {"NO_COLOR", "If set, a terminal gets no colour"}}},
      {"Files",
       "Other users than root get XDG's directories in place of those under /var.",
       {{"/var/lib/pilotlight", "The store, of root or of the user who owns this directory"},
        {"/var/spool/pilotlight", "Samples that wait for a server"},
        {"/var/cache/pilotlight", "Unwind tables and name indexes; safe to delete"},
        {"/etc/pilotlight/*.conf", "The settings of the systemd units"},
        {"/etc/pilotlight/environment", "Their secrets, such as PILOTLIGHT_TOKEN=..."}}},
      {"Exit status",
       "With -- CMD, the status is that of CMD. Results go to standard output, and all else to "
       "standard error.",
       {{"0", "Success"},
        {"1", "A failure"},
        {"2", "Wrong usage"},
        {"3", "A gate of diff tripped"}}},
  }};
}

std::string Roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    escaped += letter == '\\'   ? "\\e"
               : letter == '-'  ? "\\-"
               : letter == '\'' ? "\\(aq"
               : letter == '~'  ? "\\(ti"
                                : std::string(1, letter);
  }
  return escaped;
}

std::string RoffTerm(std::string_view name, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", Roff(name), Roff(meaning));
}

std::string Markdown(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("\\|*<`").contains(letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string MarkdownTerm(std::string_view name, std::string_view meaning) {
  return fmt::format("| `{}` | {} |\n", name, Markdown(meaning));
}

}  // namespace

std::string ManPage(std::span<const Description> commands) {
  std::string page = fmt::format(
      ".TH PILOTLIGHT 1 \"\" \"Pilotlight {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\npilotlight \\- {}\n"
      ".SH SYNOPSIS\n.B pilotlight\n.I COMMAND\n.RI [ OPTIONS ]\n"
      ".SH DESCRIPTION\n"
      "Pilotlight samples running programs, unchanged, keeps the history, and shows which code "
      "spent the CPU, the waiting, the locks, the memory and the disk.\n"
      ".SH COMMANDS\n",
      Version(), kTagline);
  for (const Description& command : commands) {
    page += fmt::format(".SS {}\n{}.\n", Roff(Synopsis(command)), Roff(command.about.summary));
    for (const Flags::Flag& flag : command.flags.all()) page += RoffTerm(Spelling(flag), flag.help);
    page += fmt::format(".PP\nExample: \\fB{}\\fR\n", Roff(command.about.example));
  }
  for (const Topic& topic : Topics()) {
    std::string title(topic.title);
    for (char& letter : title) letter = std::toupper(letter);
    page += fmt::format(".SH {}\n{}\n", title, Roff(topic.text));
    for (const Term& term : topic.terms) page += RoffTerm(term.name, term.meaning);
  }
  return page + ".SH SEE ALSO\nThe manual, in \\fIshare/doc/pilotlight\\fR.\n";
}

std::string MarkdownReference(std::span<const Description> commands) {
  std::string page =
      "# Reference\n\n"
      "Every command and option, as `--help` and `man pilotlight` give them. This page is the "
      "output "
      "of\n`pilotlight generate markdown`. The [routes](#routes) and their JSON come last.\n";
  for (const Description& command : commands) {
    page += fmt::format("\n## {}\n\n{}.\n\n```\n{}\n{}\n```\n\n| Option | Means |\n|---|---|\n",
                        command.about.name, command.about.summary, Synopsis(command),
                        command.about.example);
    for (const Flags::Flag& flag : command.flags.all()) {
      page += MarkdownTerm(Spelling(flag), flag.help);
    }
  }
  for (const Topic& topic : Topics()) {
    page += fmt::format("\n## {}\n\n{}\n\n| | Means |\n|---|---|\n", topic.title, topic.text);
    for (const Term& term : topic.terms) page += MarkdownTerm(term.name, term.meaning);
  }
  return page;
}

}  // namespace pilotlight
