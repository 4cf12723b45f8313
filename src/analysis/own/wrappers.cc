#include "analysis/own/wrappers.h"

#include <cctype>
#include <string>

#include "analysis/own/provenance.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Words that say how a routine is called, and not what for.
constexpr std::string_view kFiller =
    "x|my|safe|safely|checked|must|try|raw|internal|impl|wrap|wrapper|wrapped|or|die|abort|fail|"
    "exit"
    "|nofail|retry|os|sys|port|base|common|utils?|helpers?|main|tracked|counted|counting|debug";

struct Kind {
  Pattern wrapper;  // Of a whole name's words, each followed by a space.
  Pattern routine;
};

// A name has one of `verbs`, and otherwise only fillers and `nouns`, after an optional `prefix`.
Kind MakeKind(std::string_view prefix, std::string_view verbs, std::string_view nouns,
              std::string_view routine) {
  const std::string others = fmt::format("(({}|{}|{}) )*", kFiller, nouns, verbs);
  return {FixedPattern(fmt::format("({} )?{}({}) {}", prefix, others, verbs, others)),
          FixedPattern(routine)};
}

const auto& Kinds() {
  constexpr std::string_view kAllocation = "alloc|operator new|memalign|strn?dup|mmap|brk|free";
  // A project's short prefix, as in `ngx_alloc` and `uv_mutex_lock`, and no English word.
  constexpr std::string_view kPrefix = "([a-z]{1,2}|[^aeiou ]{3}|apr|[a-z]+[0-9])";
  static const std::array kinds{
      MakeKind(kPrefix,
               "(z?try|[a-z]{0,2})(m|c|re|rep)alloc[0-9n]?|[a-z]{0,2}(alloc0?|free|strn?dup|memdup|"
               "memalign|mmap)|(re|de)?allocate|xnew",
               "mem|memory|bytes|array|zero|zeroed|aligned|usable|pool|arena|heap|allocator|context"
               "|set|block|large|small|ext|extended|n",
               kAllocation),
      MakeKind("x", "(get|grab|new|obtain) mem(ory)?", "zeroed", kAllocation),
      MakeKind(kPrefix, "mutex|rwlock|spinlock|futex|cond|condvar|sem|semaphore",
               "(un|rd|wr|try)?lock|(timed)?wait|acquire|release|enter|guard|scoped|shared",
               "lock|futex|cond|sem"),
      MakeKind("x", "x?(un|rd|wr)?lock", "spin|guard|scoped|auto|shared|acquire|release",
               "lock|futex"),
      MakeKind("x", "[a-z]{0,2}sleep|nanosleep|delay|nap|pause",
               "for|[mun]s|[mun]?secs?|millis|micros|(milli|micro)?seconds|pg", "sleep|select"),
      MakeKind("x", "x?(read|recv)n?", "all|full|fully|exact|exactly|n|bytes|fd", "read|recv"),
      MakeKind("x", "x?(write|send)n?", "all|full|fully|exact|exactly|n|bytes|fd", "write|send"),
      MakeKind(kPrefix, "x?mem(cpy|move|set)", "bytes", "mem(cpy|move|set)")};
  static_assert(std::tuple_size_v<decltype(kinds)> <= 8 * sizeof(RoutineKinds));
  return kinds;
}

// "mutex lock " for "app::Mutex::Lock(int)": the function and its class, without what encloses
// them.
std::string WordsOf(std::string_view name) {
  std::string words;
  std::size_t this_part = 0;
  std::size_t last_part = 0;
  const auto end_word = [&words] {
    if (!words.empty() && words.back() != ' ') words += ' ';
  };
  for (const std::string_view clone :
       {".part.", ".isra.", ".constprop.", ".cold", ".lto_priv.", "@"})
    name = name.substr(0, name.find(clone));
  unsigned char last = '.';
  for (const unsigned char letter : name) {
    if (letter == '<' || (letter == '(' && last != '.' && last != ':')) break;
    if (std::isalnum(letter) == 0 || (std::isupper(letter) != 0 && std::isupper(last) == 0))
      end_word();
    if (std::isalnum(letter) != 0) words += static_cast<char>(std::tolower(letter));
    if (letter == '.' || (letter == ':' && last == ':'))
      last_part = std::exchange(this_part, words.size());
    last = letter;
  }
  end_word();
  return words.substr(last_part);
}

}  // namespace

RoutineKinds WrappedRoutines(std::string_view function) {
  const std::string words = WordsOf(function);
  RoutineKinds found = 0;
  for (std::size_t at = 0; at < Kinds().size(); ++at) {
    if (Kinds()[at].wrapper.MatchesAll(words)) found |= 1U << at;
  }
  return found;
}

RoutineKinds ImplementedRoutines(std::string_view function) {
  RoutineKinds found = 0;
  for (std::size_t at = 0; at < Kinds().size(); ++at) {
    if (Kinds()[at].routine.MatchesPart(function)) found |= 1U << at;
  }
  return found;
}

}  // namespace pilotlight
