#include "analysis/check/stack_checks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/routines.h"
#include "analysis/units.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// The shares of a profile from which a flaw can change what its reader does.
constexpr double kCutLimit = 0.03;
constexpr double kShallowLimit = 0.2;
constexpr double kUnnamedLimit = 0.05;
// Distributions strip the C library, and its exported functions name most of what matters.
constexpr double kUnnamedSystemLimit = 0.3;
constexpr double kUnreadLimit = 0.2;
constexpr double kRoutineLimit = 0.2;
constexpr std::size_t kMaxBinariesNamed = 3;

template <class Key>
struct Shares {
  void Add(const Key& key, double share) {
    by_key[key] += share;
    total += share;
  }
  const std::pair<const Key, double>& Largest() const {
    return *std::ranges::max_element(by_key, {}, &std::pair<const Key, double>::second);
  }

  std::map<Key, double> by_key;
  double total = 0;
};

bool IsNameless(const Call& call) {
  return call.origin == Call::Origin::kAddress || call.name == "[unknown]";
}

// A walk along frame pointers through code without them ends at once, or at a wild address.
bool LooksBroken(std::span<const Call> calls) {
  const auto user_end = std::ranges::find(calls, FrameKind::kKernel, &Call::kind);
  const std::span<const Call> user(calls.begin(), user_end);
  if (user.empty()) return false;
  const Call& root = user.front();
  if (IsNameless(root) && (root.binary == BinaryId::kNone || root.name == "[unknown]")) return true;
  // Without a binary nothing says that this is native code, which is never so shallow.
  if (user.back().binary == BinaryId::kNone) return false;
  // A goroutine can start at any function: "net/http.(*conn).serve".
  if (root.origin == Call::Origin::kSymbol && root.name.contains('.')) return false;
  return std::ranges::count(user, false, &Call::inlined) <= 2 && root.name != "_start" &&
         root.name != "main";
}

std::string_view CutRemedy(Cut cut) {
  switch (cut) {
    case Cut::kNoUnwindInfo:
      return "build it with -fasynchronous-unwind-tables or frame pointers, and keep .eh_frame "
             "when stripping; self values are right meanwhile";
    case Cut::kUnreadableStack:
      return "the stack was swapped out or belongs to a coroutine; self values are right, but "
             "the totals of callers are too low";
    case Cut::kUnknownRuntime:
      return "docs/runtimes.md says which runtimes are walked; self values are right meanwhile";
    case Cut::kStackTooLarge:
      return "the stack did not fit its copy, which shrinks while samples crowd the buffer; self "
             "values are right, and a lower -F or a larger --memory-budget may help";
    default:
      return "only the outermost callers are missing; rank by self, or use --focus";
  }
}

// For the languages whose runtimes alone do not show what failed.
std::string_view ScriptRemedy(Language language) {
  switch (language) {
    case Language::kRuby:
      return "capture it as root if it is Ruby 3.1 to 4.0, or else import a recording of rbspy";
    case Language::kPhp:
      return "capture it as root if it is PHP 8.1 to 8.5 without threads, or else import a "
             "recording of phpspy, as folded text";
    case Language::kDotNet:
      return "capture it if it is .NET 8 to 10 on x86-64, or else start it with "
             "DOTNET_PerfMapEnabled=1";
    default:
      return "";
  }
}

std::string SymbolsRemedy(std::string_view path, std::string_view build_id) {
  if (build_id.empty())
    return "record again with an unstripped binary, or for JIT code with a perf map";
  std::string add =
      "name it from its unstripped build or debug file: 'pilotlight symbols add FILE --into "
      "SOURCE'";
  const bool is_packaged =
      (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) || path.starts_with("/lib");
  if (!is_packaged) return add;
  // A program's package mostly has its name, but a library's does not.
  std::string package = path.contains("bin/") ? std::string(BaseName(path)) : "PACKAGE";
  if (constexpr std::string_view kPostgres = "/usr/lib/postgresql/"; path.starts_with(kPostgres)) {
    path.remove_prefix(kPostgres.size());
    package = fmt::format("postgresql-{}", TakeUntil(path, '/'));
  }
  return fmt::format(
      "install its package's debug symbols (on Debian, {}-dbgsym), or set DEBUGINFOD_URLS to your "
      "distribution's debuginfod; or {}",
      package, add);
}

class StackChecker {
 public:
  StackChecker(const Profile& profile, const CaptureFacts& facts)
      : dictionary_(profile.dictionary), trusts_cuts_(facts.captured) {
    const std::vector<Value> totals = profile.TotalsByStack();
    const auto size = [](const Value& value) { return std::abs(static_cast<double>(value.sum)); };
    double total = 0;
    for (const Value& value : totals) total += size(value);
    for (std::uint32_t stack = 0; stack < totals.size(); ++stack) {
      if (totals[stack].sum != 0) Add(StackId{stack}, size(totals[stack]) / total);
    }
  }

  void Report(Check& check) const {
    ReportCuts(check);
    ReportShallow(check);
    ReportUnnamed(check);
    ReportUnread(check);
    ReportRoutine(check);
  }

 private:
  void Add(StackId stack, double share) {
    const std::span<const Call> calls = reader_.Read(stack);
    if (const Cut cut = dictionary_[stack].cut; cut != Cut::kWhole) {
      cuts_.Add({calls.size() > 1 ? calls[1].binary : BinaryId::kNone, cut}, share);
    } else if (!trusts_cuts_ && LooksBroken(calls)) {
      const auto kernel = std::ranges::find(calls, FrameKind::kKernel, &Call::kind);
      shallow_.Add(std::prev(kernel)->binary, share);
    }
    const Call& innermost = calls.back();
    const Call caller = callers_.Strip(calls).back();
    const Language language = callers_.LanguageOf(calls);
    const bool has_script = std::ranges::count(calls, FrameKind::kManaged, &Call::kind) != 0;
    const Owner owner = OwnerOf(innermost);
    const bool is_unread =
        !ScriptRemedy(language).empty() && !has_script && caller.origin == Call::Origin::kStandIn;
    if (is_unread && callers_.ActivityOf(calls) == Activity::kNone) unread_.Add(language, share);
    // An interpreter's own symbols would name nothing that its user can change.
    const bool is_interpreter = owner == Owner::kRuntime && (has_script || is_unread);
    if (IsNameless(innermost) && (!is_interpreter || innermost.kind == FrameKind::kManaged))
      unnamed_.Add(innermost.binary, share);
    if (IsNameless(caller) && (!IsNameless(innermost) || caller.binary != innermost.binary)) {
      unnamed_.Add(caller.binary, share);
    }
    self_.Add(innermost.name, share);
    const bool has_caller =
        caller.name != innermost.name && caller.origin != Call::Origin::kStandIn;
    if (has_caller && (owner < Owner::kStandard || IsCommonRoutine(innermost.name)))
      routines_[innermost.name].Add(caller.name, share);
  }

  Owner OwnerOf(const Call& call) {
    if (call.kind == FrameKind::kKernel) return Owner::kKernel;
    const auto [known, added] = owners_.try_emplace({call.function, call.binary});
    if (added) {
      known->second = ProvenanceOf({call.name, dictionary_[call.file], PathOf(call.binary),
                                    call.kind == FrameKind::kManaged})
                          .owner;
    }
    return known->second;
  }

  std::string_view PathOf(BinaryId binary) const { return dictionary_[dictionary_[binary].path]; }
  std::string_view NameOf(BinaryId binary) const {
    return PathOf(binary).empty() ? "code outside any known file" : BaseName(PathOf(binary));
  }

  void ReportCuts(Check& check) const {
    if (cuts_.total < kCutLimit) return;
    const auto& [binary, cut] = cuts_.Largest().first;
    check.warnings.push_back(
        {"cut_stacks",
         fmt::format("{} of stacks do not reach their root, most of all in {} ({})",
                     FormatShare(std::min(cuts_.total, 1.0)), NameOf(binary), CutReason(cut)),
         trusts_cuts_ ? std::string(CutRemedy(cut)) : std::string(kRecordAgain)});
  }

  void ReportShallow(Check& check) const {
    if (shallow_.total < kShallowLimit) return;
    check.warnings.push_back(
        {"shallow_stacks",
         fmt::format("{} of stacks look broken, most of all in {}: they are suspiciously shallow "
                     "or start at no known code, as happens without frame pointers",
                     FormatShare(std::min(shallow_.total, 1.0)), NameOf(shallow_.Largest().first)),
         std::string(kRecordAgain)});
  }

  void ReportUnnamed(Check& check) const {
    for (const auto& [binary, share] : unnamed_.by_key) {
      check.unnamed.push_back({std::string(PathOf(binary)),
                               std::string(dictionary_[dictionary_[binary].file_id]),
                               std::min(share, 1.0)});
    }
    std::ranges::stable_sort(check.unnamed, std::greater(), &Check::UnnamedBinary::share);
    std::size_t reported = 0;
    for (const auto& [path, build_id, share] : check.unnamed) {
      if (share < (IsSystemLibrary(path) ? kUnnamedSystemLimit : kUnnamedLimit)) continue;
      if (++reported > kMaxBinariesNamed) break;
      std::string where = path.empty() ? "outside any known file" : "in " + path;
      if (!build_id.empty()) where += fmt::format(" (build id {})", build_id);
      check.warnings.push_back(
          {"missing_symbols",
           fmt::format("{} is spent in code without symbols {}", FormatShare(share), where),
           SymbolsRemedy(path, build_id)});
    }
  }

  void ReportUnread(Check& check) const {
    for (const auto& [language, share] : unread_.by_key) {
      if (share < kUnreadLimit) continue;
      check.warnings.push_back(
          {"no_script_frames",
           fmt::format("{} is spent in the {}, without the names of the functions that it runs",
                       FormatShare(std::min(share, 1.0)), kRuntimeNames[Index(language)]),
           std::string(ScriptRemedy(language))});
    }
  }

  void ReportRoutine(Check& check) const {
    if (self_.by_key.empty()) return;
    const auto& [name, share] = self_.Largest();
    const auto routine = routines_.find(name);
    if (routine == routines_.end() || routine->second.total < kRoutineLimit) return;
    const auto& [caller, from_caller] = routine->second.Largest();
    check.warnings.push_back(
        {"common_routine",
         fmt::format("the top entry, {} with {}, is a routine that everything calls; {} of it is "
                     "for {}",
                     name, FormatShare(std::min(share, 1.0)), FormatShare(from_caller / share),
                     caller),
         "see who asks for it with 'pilotlight top --by caller'"});
  }

  static constexpr std::string_view kRecordAgain =
      "trust only self values, or record with 'pilotlight record', which needs no frame pointers";

  const Dictionary& dictionary_;
  bool trusts_cuts_;
  StackReader reader_{dictionary_};
  CallerFinder callers_{dictionary_};
  Shares<std::pair<BinaryId, Cut>> cuts_;
  Shares<BinaryId> shallow_;
  Shares<BinaryId> unnamed_;
  Shares<Language> unread_;
  std::map<std::pair<std::uint32_t, BinaryId>, Owner> owners_;
  Shares<std::string_view> self_;
  std::map<std::string_view, Shares<std::string_view>> routines_;  // With their callers.
};

}  // namespace

void CheckStacks(const Profile& profile, const CaptureFacts& facts, Check& check) {
  StackChecker(profile, facts).Report(check);
}

}  // namespace pilotlight
