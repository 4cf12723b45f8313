#include "formats/text/log_line.h"

#include <algorithm>

#include "formats/text/lines.h"
#include "profile/selector.h"

namespace pilotlight {
namespace {

// Up to the first semicolon that parts two frames. Prose has a blank after its own, and a user
// agent or a Java signature has them in quotes or brackets.
struct Root {
  std::string_view text;
  int words = 0;  // What is in brackets adds none.
  bool has_callee = false;
};

Root RootOf(std::string_view line) {
  Root root{line, 1};
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const char next = at + 1 < line.size() ? line[at + 1] : '\0';
    if (letter == '"') quoted = !quoted;
    if (std::string_view("(<[{").contains(letter)) ++depth;
    if (std::string_view(")>]}").contains(letter)) depth = std::max(depth - 1, 0);
    if (depth > 0 || quoted) continue;
    if (letter == ';' && !IsBlank(next)) return {line.substr(0, at), root.words, true};
    if (IsBlank(letter) && !IsBlank(next)) ++root.words;
  }
  return root;
}

}  // namespace

bool IsLogLine(std::string_view text) {
  constexpr std::size_t kBytesToSniff = 2000;
  constexpr int kWordsOfASentence = 3;
  // A time of day, a date, Unix time, the kernel's uptime, an address, a level, or a request.
  static const Pattern stamp = *Pattern::Compile(
      R"((^|[^:\d])\d\d:\d\d:\d\d|\b\d{4}[-/]\d\d[-/]\d\d|^\[?\d{10}|^\[ *\d+\.\d+\]|)"
      R"(^\d+(\.\d+){3}\b|^\[?(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL)\]?[ :]|)"
      R"(\b(GET|HEAD|POST|PUT|PATCH|DELETE) /)");
  // A signature, a scope, a source line or a thread's number: names that may have many words.
  static const Pattern code = *Pattern::Compile(R"([\w>]\(|::|`|\.\w+:\d|\w#\d|^[-+]\[)");

  const Root root = RootOf(text.substr(0, kBytesToSniff));
  const bool is_sentence = root.words >= kWordsOfASentence;
  // A profile may have a time or a request as its root.
  if (root.has_callee) return root.words > kWordsOfASentence && stamp.MatchesPart(root.text);
  return stamp.MatchesPart(root.text) || (is_sentence && !code.MatchesPart(root.text));
}

}  // namespace pilotlight
