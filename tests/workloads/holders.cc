// One thread holds a lock for long, and others queue up to hold it for a moment. Prints how long
// they waited by their own clocks, as "name nanoseconds".
// usage: holders KIND SECONDS WAITERS [HOLD_MICROSECONDS]
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

#define STEP NOINLINE __attribute__((used))

std::mutex first_lock;
std::mutex second_lock;
std::shared_mutex shared_lock;

namespace {

int hold_micros = 30'000;

double Now() { return seconds_on(CLOCK_MONOTONIC); }

STEP void SlowHold() {
  first_lock.lock();
  usleep(hold_micros);
  first_lock.unlock();
  KEEP_FRAME();
}

// Its unlock is a tail call, as are those of the next three.
STEP void SlowGuard() {
  const std::lock_guard guard(first_lock);
  usleep(hold_micros);
}

STEP void SlowCompute() {
  const std::lock_guard guard(first_lock);
  for (const double end = Now() + hold_micros / 1e6; Now() < end;) continue;
}

STEP void SlowWrite() {
  const std::unique_lock guard(shared_lock);
  usleep(hold_micros);
}

STEP void SlowRead() {
  const std::shared_lock guard(shared_lock);
  usleep(hold_micros);
}

STEP void QuickHold() { const std::lock_guard guard(first_lock); }

STEP void QuickRead() { const std::shared_lock guard(shared_lock); }

STEP void QuickWrite() { const std::unique_lock guard(shared_lock); }

template <std::mutex& one, std::mutex& other>
ALWAYS_INLINE void LockBoth(const char* name) {
  pthread_setname_np(pthread_self(), name);
  const std::lock_guard outer(one);
  usleep(200'000);
  const std::lock_guard inner(other);
  KEEP_FRAME();
}
STEP void FirstThenSecond() { LockBoth<first_lock, second_lock>("forward"); }
STEP void SecondThenFirst() { LockBoth<second_lock, first_lock>("backward"); }

}  // namespace

int main(int argc, char** argv) {
  using Step = void (*)();
  const std::map<std::string, std::pair<Step, Step>> kinds{
      {"mutex", {SlowHold, QuickHold}},         {"guard", {SlowGuard, QuickHold}},
      {"compute", {SlowCompute, QuickHold}},    {"write_read", {SlowWrite, QuickRead}},
      {"write_write", {SlowWrite, QuickWrite}}, {"read_write", {SlowRead, QuickWrite}}};
  if (argc == 3 && argv[1] == std::string("deadlock")) {
    std::thread(FirstThenSecond).detach();
    std::thread(SecondThenFirst).detach();
    usleep(static_cast<int>(atof(argv[2]) * 1e6));
    _exit(0);
  }
  if (argc < 4 || !kinds.contains(argv[1])) return 2;
  const auto [slow, quick] = kinds.at(argv[1]);
  const double deadline = Now() + atof(argv[2]);
  if (argc > 4) hold_micros = atoi(argv[4]);

  std::vector<std::jthread> waiters(atoi(argv[3]));
  for (std::jthread& waiter : waiters) {
    waiter = std::jthread([&] {
      pthread_setname_np(pthread_self(), "waiter");
      double waited = 0;
      for (double start = Now(); start < deadline; start = Now()) {
        quick();
        waited += Now() - start;
        usleep(7000);
      }
      std::printf("Wait %.0f\n", waited * 1e9);
    });
  }
  const std::jthread holder([&] {
    pthread_setname_np(pthread_self(), "holder");
    for (; Now() < deadline; usleep(hold_micros)) slow();
  });
  return 0;
}
