#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <set>

#include "analysis/own/wrappers.h"
#include "analysis/routines.h"
#include "base/hash.h"

namespace pilotlight {
namespace {

constexpr std::size_t kNone = SIZE_MAX;

// What is known of a function, whichever stack it is on.
struct Traits : Provenance {
  Activity activity = Activity::kNone;
  bool is_allocator = false;
  bool is_entry = false;    // Where any program starts, whoever does the work.
  bool is_unnamed = false;  // Part of its caller to the reader, or without a symbol.
  bool is_hosted = false;   // Code that only its place on a stack can show to be a runtime's.
  bool is_chosen = false;   // By --own.
};

struct Place {
  std::uint32_t function;
  BinaryId binary;
  StringId file;
  FrameKind kind;

  bool operator==(const Place&) const = default;
  friend std::size_t hash_value(const Place& place) {
    return MixHash(std::uint64_t{place.function} << 32 | Index(place.file), Index(place.binary));
  }
};

Place PlaceOf(const Call& call) { return {call.function, call.binary, call.file, call.kind}; }

// Comprehensions, and the lambdas that C++ compilers inline.
bool IsAnonymous(std::string_view name) {
  return name == "operator()" || name.ends_with("comp>") || name.ends_with("<genexpr>");
}

// Whether `inner` is a function without a name that is written inside `outer`.
bool IsClosureOf(std::string_view inner, std::string_view outer) {
  static const Pattern suffix = FixedPattern(
      R"(^(\.<locals>\.<lambda>|\.(func|deferwrap)?\d|-range\d|::\{\{?closure|(\(.*\))?( const)?::(\{lambda|\$_)))");
  if (inner == "<lambda>") return true;  // Before Python 3.11 it does not say whose it is.
  if (inner.starts_with(outer)) return suffix.MatchesPart(inner.substr(outer.size()));
  // Java's "Shop.lambda$price$0" is in "Shop.price".
  const std::size_t method = outer.rfind('.') + 1;
  return inner.contains(".lambda$") &&
         inner.starts_with(
             fmt::format("{}lambda${}$", outer.substr(0, method), outer.substr(method)));
}

bool HasVirtualMachine(Language language) {
  return language != Language::kNative && language != Language::kGo;
}

}  // namespace

class CallerFinder::State {
 public:
  State(const Dictionary& dictionary, const OwnCode& own)
      : dictionary_(dictionary), pattern_(own.pattern) {}

  // The other methods are about the stack that was read last.
  State& Read(std::span<const Call> calls) {
    calls_ = calls;
    // Callers ask several questions about one stack.
    if (std::ranges::equal(places_, calls, {}, {}, PlaceOf)) return *this;
    places_.resize(calls.size());
    std::ranges::transform(calls, places_.begin(), PlaceOf);
    frames_.clear();
    language_ = Language::kNative;
    bool in_machine = false;
    for (const Call& call : calls) {
      const Traits& frame = frames_.emplace_back(TraitsOf(call));
      if (!HasVirtualMachine(language_) && frame.language != Language::kNative)
        language_ = frame.language;
      in_machine |= HasVirtualMachine(frame.language) && !frame.is_hosted;
    }
    // An interpreter may have any name, and other tools' stacks name no binaries.
    for (Traits& frame : frames_) {
      if (in_machine && frame.is_hosted && frame.owner == Owner::kOwn)
        frame.owner = Owner::kRuntime;
    }
    // An allocator calls nothing but its own parts, so those need not be known by name.
    end_ = std::ranges::find(frames_, true, &Traits::is_allocator) - frames_.begin();
    AdoptInstalledApplication();
    ApplyPattern();
    return *this;
  }

  std::span<const Call> Strip() {
    if (const std::size_t own = InnermostOwn(); own != kNone) return calls_.first(own + 1);
    if (const auto name = ActivityName(); !name.empty()) return StandIn(name);
    for (const Owner owner : {Owner::kPackage, Owner::kStandard}) {
      if (const std::size_t found = Innermost(owner); found != kNone)
        return calls_.first(found + 1);
    }
    if (language_ != Language::kNative) return StandIn(kRuntimeNames[Index(language_)]);
    // A thread of the C library's or an allocator's own, and not a stack that lacks its callers.
    if (std::ranges::count(frames_, Owner::kRuntime, &Traits::owner) > 2 &&
        calls_[0].origin != Call::Origin::kStandIn)
      return StandIn(kRuntimeNames[Index(language_)]);
    const std::size_t routine = Innermost(Owner::kRuntime);
    return routine == kNone ? calls_ : calls_.first(routine + 1);
  }

  bool HasOwnCode() { return (!pattern_ || has_chosen_) && InnermostOwn() != kNone; }

  std::span<const Call> OwnFrames() {
    if (!HasOwnCode()) return NameWhole();
    result_.clear();
    for (std::size_t at = 0, last = InnermostOwn(); at <= last; ++at) {
      if (frames_[at].owner == Owner::kOwn) result_.push_back(calls_[at]);
    }
    return result_;
  }

  Activity activity() const {
    Activity outermost = Activity::kNone;
    for (const Traits& frame : frames_) {
      if (frame.owner == Owner::kOwn) continue;
      if (frame.activity == Activity::kCollection) return frame.activity;
      if (outermost == Activity::kNone) outermost = frame.activity;
    }
    return outermost;
  }

  Language language() const { return language_; }

 private:
  const Traits& TraitsOf(const Call& call) {
    const auto [known, added] = traits_.try_emplace(PlaceOf(call));
    if (added) known->second = Judge(call);
    return known->second;
  }

  Traits Judge(const Call& call) const {
    const FrameText text =
        Unpack({call.name, dictionary_[call.file], dictionary_[dictionary_[call.binary].path],
                call.kind == FrameKind::kManaged});
    Traits traits;
    if (call.origin == Call::Origin::kStandIn || call.kind == FrameKind::kKernel) {
      traits.owner = Owner::kKernel;
    } else if (call.origin == Call::Origin::kAddress && (text.binary.empty() || text.managed)) {
      traits.owner = Owner::kRuntime;
    } else {
      static_cast<Provenance&>(traits) = ProvenanceOf(text);
    }
    // An interpreted function may have any name.
    const bool compiled = !text.managed && call.kind != FrameKind::kKernel;
    traits.activity = pilotlight::ActivityOf(text.function, text.file);
    traits.is_allocator = compiled && traits.owner != Owner::kOwn && IsAllocator(text.function);
    traits.is_entry = call.name == "main" || call.name == "<module>";
    traits.is_unnamed = call.origin == Call::Origin::kAddress || IsAnonymous(call.name);
    // Without a binary or a file, only a dot tells "Shop.order" from a runtime's own function.
    traits.is_hosted = traits.language == Language::kNative &&
                       (text.binary.empty() ? text.file.empty() && !text.function.contains('.')
                                            : compiled && !text.binary.contains(".so"));
    traits.is_chosen = pattern_ && call.origin != Call::Origin::kStandIn &&
                       (pattern_->MatchesPart(text.function) || pattern_->MatchesPart(text.file) ||
                        pattern_->MatchesPart(text.binary));
    return traits;
  }

  // With no own code but a launcher, the outermost package that is not widely used is the
  // application. A script that calls such a package itself is more than a launcher.
  void AdoptInstalledApplication() {
    std::string_view application;
    bool called_by_own = false;
    for (const Traits& frame : frames_) {
      if (frame.owner == Owner::kOwn && !frame.is_entry) return;
      if (frame.owner == Owner::kOwn) called_by_own = true;
      if (frame.package_kind == PackageKind::kFramework) called_by_own = false;
      if (application.empty() && frame.package_kind == PackageKind::kUnlisted) {
        if (called_by_own && !IsLaunchedFromBin()) return;
        application = frame.package;
      }
    }
    for (Traits& frame : frames_) {
      if (!application.empty() && frame.package == application) frame.owner = Owner::kOwn;
    }
  }

  bool IsLaunchedFromBin() const {
    const auto entry = std::ranges::find(frames_, Owner::kOwn, &Traits::owner) - frames_.begin();
    return dictionary_[calls_[entry].file].contains("bin/");
  }

  // A stack on which nothing matches is still stripped by the rule, which names no internals.
  void ApplyPattern() {
    has_chosen_ = std::ranges::any_of(frames_, &Traits::is_chosen);
    if (!has_chosen_) return;
    end_ = frames_.size();
    for (Traits& frame : frames_)
      frame.owner = frame.is_chosen ? Owner::kOwn : std::min(frame.owner, Owner::kPackage);
  }

  // Code with a name goes before code without.
  std::size_t Innermost(Owner owner, std::size_t end = kNone) const {
    std::size_t unnamed = kNone;
    for (std::size_t at = std::min(end, end_); at-- > 0;) {
      if (frames_[at].owner != owner) continue;
      if (!frames_[at].is_unnamed) {
        // All of a stripped program runs below `main`.
        const bool says_less = unnamed != kNone && calls_[at].name == "main" &&
                               calls_[unnamed].origin == Call::Origin::kAddress;
        return says_less ? unnamed : at;
      }
      if (unnamed == kNone) unnamed = at;
    }
    return unnamed;
  }

  std::size_t InnermostOwn() {
    std::size_t own = Innermost(Owner::kOwn);
    while (own != kNone) {
      const std::size_t caller = Innermost(Owner::kOwn, own);
      if (caller == kNone) break;
      if (!IsClosureOf(calls_[own].name, calls_[caller].name) && !IsWrapper(own)) break;
      own = caller;
    }
    return own;
  }

  bool IsWrapper(std::size_t at) {
    const auto kinds = [](auto& known, const Call& call, auto find) {
      const auto [entry, added] = known.try_emplace(call.function);
      if (added) entry->second = find(call.name);
      return entry->second;
    };
    if (at + 1 == calls_.size()) return false;
    const RoutineKinds wrapped = kinds(wrapped_, calls_[at], WrappedRoutines);
    return wrapped != 0 && std::ranges::any_of(calls_.subspan(at + 1), [&](const Call& callee) {
             return (kinds(implemented_, callee, ImplementedRoutines) & wrapped) != 0;
           });
  }

  std::string_view ActivityName() const {
    constexpr std::array<std::string_view, 4> kNames{"", "garbage collection", "JIT compilation",
                                                     "loading code"};
    return kNames[Index(activity())];
  }

  std::span<const Call> NameWhole() {
    if (const auto name = ActivityName(); !name.empty()) return StandIn(name);
    if (Innermost(Owner::kOwn) != kNone) return StandIn("other code");
    if (const std::size_t found = Innermost(Owner::kPackage); found != kNone)
      return StandIn(frames_[found].package);
    if (Innermost(Owner::kStandard) != kNone) return StandIn("standard library");
    if (calls_.size() == 1 && calls_[0].name.starts_with('[')) return calls_;
    const bool in_user_space = std::ranges::count(frames_, Owner::kRuntime, &Traits::owner) != 0;
    return StandIn(in_user_space ? kRuntimeNames[Index(language_)] : "kernel");
  }

  std::span<const Call> StandIn(std::string_view name) {
    result_.assign({{.name = *names_.insert(fmt::format("[{}]", name)).first,
                     .function = calls_.back().function,
                     .origin = Call::Origin::kStandIn}});
    return result_;
  }

  const Dictionary& dictionary_;
  std::optional<Pattern> pattern_;
  boost::unordered_flat_map<Place, Traits> traits_;
  boost::unordered_flat_map<std::uint32_t, RoutineKinds> wrapped_;
  boost::unordered_flat_map<std::uint32_t, RoutineKinds> implemented_;
  std::set<std::string> names_;

  std::span<const Call> calls_;
  std::vector<Place> places_;
  std::vector<Traits> frames_;
  std::size_t end_ = 0;  // Of the frames that can be charged.
  Language language_ = Language::kNative;
  bool has_chosen_ = false;
  std::vector<Call> result_;
};

CallerFinder::CallerFinder(const Dictionary& dictionary, const OwnCode& own)
    : state_(std::make_unique<State>(dictionary, own)) {}

CallerFinder::~CallerFinder() = default;

std::span<const Call> CallerFinder::Strip(std::span<const Call> calls) {
  return state_->Read(calls).Strip();
}

bool CallerFinder::HasOwnCode(std::span<const Call> calls) {
  return state_->Read(calls).HasOwnCode();
}

std::span<const Call> CallerFinder::OwnFrames(std::span<const Call> calls) {
  return state_->Read(calls).OwnFrames();
}

Activity CallerFinder::ActivityOf(std::span<const Call> calls) {
  return state_->Read(calls).activity();
}

bool CallerFinder::IsStartup(std::span<const Call> calls) {
  const Activity activity = ActivityOf(calls);
  return activity == Activity::kCompilation || activity == Activity::kLoading;
}

Language CallerFinder::LanguageOf(std::span<const Call> calls) {
  return state_->Read(calls).language();
}

}  // namespace pilotlight
