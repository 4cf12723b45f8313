#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/bpf/programs/look_records.h"

namespace pilotlight {

// Time that one thread spent off the CPU at one site: a part of one wait, or a sum of short ones.
struct WaitEstimate {
  int pid = 0;
  int tid = 0;
  std::uint64_t process_key = 0;
  ThreadName thread_name;
  Instant born;
  std::uint64_t site = 0;
  std::uint64_t mutex = 0;
  bool is_runnable = false;

  Instant start;
  Instant end;
  Value value;
  Duration length{};  // Of the whole wait so far. For a sum, of a typical one.

  std::optional<std::uint32_t> switches;  // Names the wait, unless this is a sum.
  Instant since;
  bool ended = true;
};

// Works out where threads waited, without seeing them switch.
//
// How long a thread was blocked and how long runnable is known exactly, from the kernel's accounts.
// A wait that a look finds to be old is measured by itself, from the thread's own timestamp. The
// rest of each total is shared among the sites at which samples of its state found it.
class WaitEstimator {
 public:
  static constexpr Duration kMeasuredAge = 100ms;

  // The hooks followed waits from `from`, and have reported those that began before `swept_before`.
  // The others that the next look finds count from their start.
  void TakeOver(Instant from, Instant swept_before) { handed_over_ = {from, swept_before}; }

  // Call it before the threads of each look.
  void BeginLook(Instant now);
  // Returns whether the clock's ticks should sample the thread's state until the next look.
  bool AddLook(const ThreadLook& look);
  void AddState(const StateSample& sample);
  // The thread was gone at this look.
  void EndThread(int tid);

  // What has passed up to `until`, which is just before the latest look. A wait that is not yet
  // known to be long is held back, unless this is the last call.
  std::vector<WaitEstimate> Take(Instant until, bool is_last);

 private:
  struct Tally {
    std::uint64_t site = 0;
    std::uint64_t mutex = 0;
    bool is_runnable = false;
    bool is_brief = false;  // Its waits took kMeasuredAge or longer.
    Duration weight{};      // The time that its samples stand for.
    std::uint64_t count = 0;
    Instant first;
    Instant last;
  };
  struct Wait {
    Tally tally;
    std::uint32_t switches = 0;
    Instant began;
    Instant reported;  // Up to here.
    Instant over_by;   // Once it has ended.
    bool is_measured = false;
  };
  struct Thread {
    WaitEstimate identity;
    Instant since;  // Its time counts from here.
    Instant looked;
    Instant sampled;
    Instant weighed;
    Instant last_busy;
    Duration ran{}, queued{};  // The accounts at the last look.
    std::uint32_t waits = 0;
    Duration blocked{}, runnable{};  // Not yet reported.
    Duration unseen{};               // From the look before its birth to that.
    int looks = 0;
    std::optional<Wait> wait;
    std::optional<Wait> ended;  // A measured one, until the next look says more of its end.
    std::vector<Tally> tallies;
    Tally latest;  // Of its last state.
    bool is_running = false;
    bool is_watched = false;
  };

  void Start(Thread& thread, const ThreadLook& look) const;
  static void Observe(Thread& thread, const StateSample& sample, bool counts);
  static void EndWait(Thread& thread, Instant over_by);
  static void Count(Thread& thread, const Tally& tally);
  void ReportEnded(Thread& thread, Instant latest, bool is_exact);
  void Report(Thread& thread, Wait& wait, Instant until, bool ended, double variance = 0);
  void Apportion(Thread& thread, bool runnable, Duration withheld, bool is_last);

  std::unordered_map<int, Thread> threads_;
  std::vector<WaitEstimate> estimates_;
  std::optional<std::pair<Instant, Instant>> handed_over_;
  Instant look_;
  Instant previous_look_;
};

}  // namespace pilotlight
