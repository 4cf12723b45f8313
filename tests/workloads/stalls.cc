// Switches at a given rate. After a delay it also has stalls, steady waits and a queue for a CPU,
// and prints how long each took by its own clock, as "name nanoseconds".
// usage: stalls SWITCHES_A_SECOND DELAY SECONDS
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

#define STEP NOINLINE __attribute__((used))

std::mutex steady_lock;

namespace {

double deadline;

double Now() { return seconds_on(CLOCK_MONOTONIC); }
void Sleep(double seconds) { usleep(static_cast<int>(std::max(seconds, 0.0) * 1e6)); }
void Name(const std::string& name) { pthread_setname_np(pthread_self(), name.c_str()); }
void Print(const std::string& name, double seconds) {
  std::printf("%s %.0f\n", name.c_str(), seconds * 1e9);
}

void StayOnOneCpu() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > 1; --cpu) CPU_CLR(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

// On one CPU, where a round trip is two switches.
void Switch(int per_second) {
  Name("switcher");
  StayOnOneCpu();
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) return;
  std::thread([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) continue;
  }).detach();
  for (double due = Now();; Sleep((due += 0.01) - Now())) {
    for (int round = 0; round < per_second / 200; ++round) {
      if (char byte = 0; write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) return;
    }
  }
}

// A mutex records its owner, and a lock that is held by a reader does not.
template <class Lock, template <class> class Guard>
STEP void HoldForLong(Lock& lock, std::binary_semaphore& is_held, double seconds) {
  const Guard<Lock> guard(lock);
  is_held.release();
  Sleep(seconds);
}

template <class Lock, template <class> class Guard>
void Stall(int number, double seconds) {
  Name("stalled-" + std::to_string(number));
  Lock lock;
  std::binary_semaphore is_held(0);
  const std::jthread holder([&] {
    Name("holder-" + std::to_string(number));
    HoldForLong<Lock, Guard>(lock, is_held, seconds);
  });
  is_held.acquire();
  const double start = Now();
  const std::lock_guard guard(lock);
  Print("stalled-" + std::to_string(number), Now() - start);
}

STEP void WaitBriefly() {
  steady_lock.lock();
  steady_lock.unlock();
  KEEP_FRAME();
}

STEP void HoldBriefly(std::binary_semaphore& is_held) {
  const std::lock_guard guard(steady_lock);
  is_held.release();
  usleep(10'000);
}

void WaitSteadily() {
  Name("steady");
  std::binary_semaphore is_held(0);
  std::binary_semaphore is_done(0);
  bool goes_on = true;
  const std::jthread holder([&] {
    Name("steady-holder");
    for (; goes_on; usleep(10'000)) {
      HoldBriefly(is_held);
      is_done.acquire();
    }
  });
  double waited = 0;
  while (goes_on) {
    is_held.acquire();
    const double start = Now();
    WaitBriefly();
    waited += Now() - start;
    goes_on = Now() < deadline;
    is_done.release();
  }
  Print("WaitBriefly", waited);
}

// Two of these share a CPU, and wake at the same moments. They then rest, so that the end of each
// is seen.
void Queue(double began) {
  Name("queued");
  StayOnOneCpu();
  for (double due = began; due < deadline; Sleep((due += 0.05) - Now())) {
    const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.004;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) continue;
  }
  double ran = 0;
  double queued = 0;
  std::ifstream("/proc/thread-self/schedstat") >> ran >> queued;
  Print("queued", queued / 1e9);
  Sleep(0.3);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::thread(Switch, atoi(argv[1])).detach();
  Sleep(atof(argv[2]));
  deadline = Now() + atof(argv[3]);
  {
    std::vector<std::jthread> threads;
    threads.emplace_back(WaitSteadily);
    for (int thread = 0; thread < 2; ++thread) threads.emplace_back(Queue, Now());
    for (int number = 0; Now() + 2 < deadline; ++number, Sleep(0.77)) {
      const double seconds = 1.02 + number % 5 * 0.23;
      threads.emplace_back(number % 2 == 0 ? Stall<std::mutex, std::lock_guard>
                                           : Stall<std::shared_mutex, std::shared_lock>,
                           number, seconds);
    }
  }
  std::fflush(stdout);
  _exit(0);
}
