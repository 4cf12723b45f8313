// Steps through real programs, and compares our unwinder with libdw's at every instruction that
// they reach. PILOTLIGHT_UNWIND_STEPS sets how far each is followed.

#include <arpa/inet.h>
#include <dlfcn.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <map>
#include <unordered_map>

#include "base/log.h"
#include "base/testing/support.h"
#include "base/text.h"
#include "capture/testing/unwinder_pair.h"

namespace pilotlight {
namespace {

enum class Verdict {
  kSame,
  // We reach the root through the calls that were seen, and libdw stops short or has to guess. It
  // guesses in code without CFI, and stops at a frame that is based on rbx or a scratch register
  // which the function called has left alone, as the loader's and OpenSSL's are.
  kOnlyOursWhole,
  // The CFI is missing or untrue, as in glibc's __mpn_addmul_1. We say that the stack is cut;
  // libdw stops too, or goes on through addresses that are not code.
  kNeitherWhole,
  // Our frames are right, but we say that the stack is cut where libdw goes on.
  kOnlyLibdwsWhole,
  kWrong,
};

struct Plan {
  int steps = 20'000;
  bool skip_repeats = false;  // Let the program run on when it only repeats itself.
  int signal_every = 0;
  int max_cut = 0;  // Stops that may be kOnlyLibdwsWhole.
};

bool FollowsCalls(const Walk& walk, std::span<const Tracee::Call> calls) {
  const auto made = [](const Tracee::Call& call, RuntimeAddress frame) {
    return frame.value == call.return_address - 1;
  };
  return walk.frames.size() > calls.size() &&
         std::equal(calls.rbegin(), calls.rend(), walk.frames.begin() + 1, made);
}

Verdict Judge(const Walk& ours, const Walk& libdws, const Tracee& tracee,
              const UnwinderPair& unwinders) {
  const auto [our_rest, their_rest] = std::ranges::mismatch(ours.frames, libdws.frames);
  if (our_rest == ours.frames.begin()) return Verdict::kWrong;
  const bool libdw_stopped = their_rest == libdws.frames.end();
  if (ours.whole) {
    if (ours.frames == libdws.frames) return Verdict::kSame;
    const bool explained =
        libdw_stopped || !unwinders.HasCfi(*std::prev(our_rest)) || !unwinders.IsCode(*their_rest);
    return explained && FollowsCalls(ours, tracee.calls()) ? Verdict::kOnlyOursWhole
                                                           : Verdict::kWrong;
  }
  if (our_rest != ours.frames.end()) return Verdict::kWrong;
  const auto is_code = [&](RuntimeAddress frame) { return unwinders.IsCode(frame); };
  return !libdw_stopped && libdws.whole && std::ranges::all_of(libdws.frames, is_code)
             ? Verdict::kOnlyLibdwsWhole
             : Verdict::kNeitherWhole;
}

std::string Describe(const Walk& walk, const UnwinderPair& unwinders) {
  std::string text;
  for (const RuntimeAddress frame : walk.frames) text += "  " + unwinders.Describe(frame) + "\n";
  return walk.whole ? text : text + "  (cut)\n";
}

class LibdwAgreement : public testing::Test {
 protected:
  void Follow(Tracee& tracee, Plan plan) {
    constexpr int kVisitsCompared = 2;
    constexpr int kRepeatsBeforeSkipping = 100;
    constexpr int kStepsComparedInHandler = 12;
    if (const char* steps = std::getenv("PILOTLIGHT_UNWIND_STEPS")) {
      plan.steps = ParseNumber<int>(steps).value();
    }
    UnwinderPair unwinders(tracee, files_);
    std::unordered_map<std::uint64_t, int> visits;
    for (int step = 1, repeats = 0, in_handler = 0; step <= plan.steps && !HasFailure(); ++step) {
      if (--in_handler > 0 || ++visits[tracee.state().pc] <= kVisitsCompared) {
        Compare(tracee, unwinders, plan);
        repeats = 0;
      }
      if (plan.signal_every != 0 && step % plan.signal_every == 0) {
        tracee.Signal(SIGUSR1);
        in_handler = kStepsComparedInHandler;
      }
      const bool skip_repeats = plan.skip_repeats && ++repeats % kRepeatsBeforeSkipping == 0;
      if (!(skip_repeats ? tracee.RunFor(100us) : tracee.Step())) break;
    }
    fmt::print("{} instructions; stacks: {} the same, {} only ours whole, {} libdw's, {} neither\n",
               visits.size(), counts_[Verdict::kSame], counts_[Verdict::kOnlyOursWhole],
               counts_[Verdict::kOnlyLibdwsWhole], counts_[Verdict::kNeitherWhole]);
    EXPECT_GT(counts_[Verdict::kSame], 100);
  }

 private:
  void Compare(const Tracee& tracee, UnwinderPair& unwinders, const Plan& plan) {
    unwinders.FollowMappings();
    const Walk ours = unwinders.Ours();
    const Walk libdws = unwinders.Libdws();
    const Verdict verdict = Judge(ours, libdws, tracee, unwinders);
    ++counts_[verdict];
    if (verdict == Verdict::kNeitherWhole) {
      LogDebug("neither is whole past {}", unwinders.Describe(ours.frames.back()));
    }
    EXPECT_TRUE(verdict != Verdict::kWrong && counts_[Verdict::kOnlyLibdwsWhole] <= plan.max_cut)
        << "ours:\n"
        << Describe(ours, unwinders) << "libdw's:\n"
        << Describe(libdws, unwinders);
  }

  std::unique_ptr<SymbolWorker> worker_ = Must(SymbolWorker::Start({}));
  CodeFiles files_{*worker_, UINT64_MAX};
  std::map<Verdict, int> counts_;
};

TEST_F(LibdwAgreement, FromTheLoadersFirstInstruction) {
  Tracee tracee({"getconf", "PAGESIZE"});
  Follow(tracee, {.steps = 40'000});
}

TEST_F(LibdwAgreement, ThroughDlopenAndLazyBinding) {
  Tracee tracee([] {
    void* library = dlopen("libresolv.so.2", RTLD_LAZY);
    std::array<unsigned char, 4> address{};
    reinterpret_cast<decltype(&inet_net_pton)>(dlsym(library, "inet_net_pton"))(
        AF_INET, "10.1/16", address.data(), address.size());
    dlclose(library);
  });
  Follow(tracee, {.steps = 60'000});
}

void SortAndFormat() {
  std::array numbers{2.5, 1e100, -3.0, 0.1, 7.0};
  std::qsort(numbers.data(), numbers.size(), sizeof(double), [](const void* a, const void* b) {
    std::array<std::array<char, 128>, 2> texts{};
    std::snprintf(texts[0].data(), texts[0].size(), "%.3f", *static_cast<const double*>(a));
    std::snprintf(texts[1].data(), texts[1].size(), "%g", *static_cast<const double*>(b));
    return std::strtod(texts[0].data(), nullptr) < std::strtod(texts[1].data(), nullptr) ? -1 : 1;
  });
  std::ignore = Monotonic::now();  // In the vdso.
}

TEST_F(LibdwAgreement, InSignalHandlersThatInterruptLibcAnywhere) {
  // With SA_NODEFER, handlers also interrupt each other.
  struct sigaction action{};
  action.sa_handler = [](int) { std::ignore = Monotonic::now(); };
  action.sa_flags = SA_NODEFER;
  struct sigaction before{};
  sigaction(SIGUSR1, &action, &before);
  Tracee tracee(SortAndFormat);
  sigaction(SIGUSR1, &before, nullptr);
  Follow(tracee, {.signal_every = 211});
}

TEST_F(LibdwAgreement, WhileAnExceptionIsThrown) {
  const auto throw_and_catch = [] {
    try {
      const std::string cleaned_up(100, 'x');
      std::ignore = std::stoi(cleaned_up);
    } catch (const std::invalid_argument&) {
      return;
    }
  };
  throw_and_catch();  // So that the child's steps do not go to binding symbols.
  Tracee tracee(throw_and_catch);
  Follow(tracee, {.steps = 40'000});
}

// Its last instructions keep the caller's stack pointer in a register, which no rule can say.
TEST_F(LibdwAgreement, InLongjmp) {
  Tracee tracee([] {
    std::jmp_buf place;
    if (setjmp(place) == 0) std::longjmp(place, 1);
  });
  Follow(tracee, {.max_cut = 12});
}

TEST_F(LibdwAgreement, InSqlite) {
  const char* endless_queries = R"(
      CREATE TABLE t(a, b); CREATE INDEX i ON t(b);
      INSERT INTO t SELECT value, hex(randomblob(9)) FROM generate_series(1, 3000);
      SELECT count(*) FROM generate_series(1, 1e9) WHERE (
        SELECT sum(length(printf('%s%.2f', b, a))) FROM (
          SELECT * FROM t WHERE b LIKE '%' || (value % 10) || '%' GROUP BY a % 97 ORDER BY 2)))";
  Tracee tracee({"sqlite3", ":memory:", endless_queries});
  tracee.RunUntilBusyFor(5ms);
  Follow(tracee, {.skip_repeats = true});
}

class InOpenSsl : public LibdwAgreement, public testing::WithParamInterface<const char*> {};

TEST_P(InOpenSsl, Assembly) {
  std::vector<std::string> command{"openssl", "speed", "-seconds", "9999", "-bytes", "1500"};
  for (const std::string_view word : SplitText(GetParam(), ' ')) command.emplace_back(word);
  Tracee tracee(command);
  tracee.RunUntilBusyFor(30ms);
  Follow(tracee, {.steps = 3000, .skip_repeats = true});
}

INSTANTIATE_TEST_SUITE_P(LibdwAgreement, InOpenSsl,
                         testing::Values("sha512", "-evp sha3-256", "-evp aes-128-gcm",
                                         "-evp aes-128-xts", "-evp chacha20-poly1305", "rsa2048",
                                         "ecdsap256", "ecdhx25519"));

}  // namespace
}  // namespace pilotlight
