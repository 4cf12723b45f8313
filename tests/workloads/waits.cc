// Waits in known ways, and prints how long each took by its own clock, as "name nanoseconds".
// usage: waits KIND SECONDS [ARGUMENT]
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

#define STEP NOINLINE __attribute__((used))

std::mutex account_lock;
std::shared_mutex table_lock;

namespace {

double deadline;
const char* argument;

double Now() { return seconds_on(CLOCK_MONOTONIC); }

// Adds up the time that `step` takes, each time it runs until the deadline.
void Repeat(const char* name, void (*step)(), int pause_micros = 0) {
  double total = 0;
  while (Now() < deadline) {
    const double start = Now();
    step();
    total += Now() - start;
    if (pause_micros != 0) usleep(pause_micros);
  }
  std::printf("%s %.0f\n", name, total * 1e9);
}

STEP void LongSleep() {
  usleep(30'000);
  KEEP_FRAME();
}

STEP void ShortSleep() {
  usleep(200);
  KEEP_FRAME();
}

STEP void NeverWakes() {
  for (;;) pause();
}

void Sleeps() {
  std::thread(NeverWakes).detach();
  const std::jthread other(Repeat, "ShortSleep", ShortSleep, 0);
  Repeat("LongSleep", LongSleep);
}

template <auto& lock>
STEP void Hold() {
  lock.lock();
  usleep(argument != nullptr ? atoi(argument) : 8000);
  lock.unlock();
  KEEP_FRAME();
}

STEP void WaitForMutex() {
  account_lock.lock();
  account_lock.unlock();
  KEEP_FRAME();
}

STEP void WaitToRead() {
  table_lock.lock_shared();
  table_lock.unlock_shared();
  KEEP_FRAME();
}

void Mutex() {
  const std::jthread holder(Repeat, "Hold", Hold<account_lock>, 3000);
  Repeat("Wait", WaitForMutex, 1000);
}

void ReadWriteLock() {
  const std::jthread holder(Repeat, "Hold", Hold<table_lock>, 3000);
  Repeat("Wait", WaitToRead, 1000);
}

STEP void PoolWorker() {
  std::mutex own;
  std::condition_variable work;
  std::unique_lock lock(own);
  while (Now() < deadline) work.wait_for(lock, std::chrono::milliseconds(argument ? 10000 : 20));
}

void IdlePool() {
  std::vector<std::jthread> pool(argument != nullptr ? atoi(argument) : 8);
  for (std::jthread& worker : pool) worker = std::jthread(PoolWorker);
}

int sockets[2];

STEP void ReadSocket() {
  char byte = 0;
  if (read(sockets[0], &byte, 1) < 0) std::perror("read");
}

void Network() {
  socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
  const std::jthread reader(Repeat, "ReadSocket", ReadSocket, 0);
  while (Now() < deadline && write(sockets[1], "!", 1) == 1) usleep(10'000);
  close(sockets[1]);
}

constexpr std::size_t kBlock = 64 << 10;
alignas(4096) char block[kBlock];

// Each moves a different amount, so that they cannot be mistaken for each other.
ALWAYS_INLINE void Transfer(int flags, int blocks) {
  const int file = open(argument, flags, 0600);
  const bool reading = (flags & O_ACCMODE) == O_RDONLY;
  while (blocks-- > 0 && (reading ? read(file, block, kBlock) : write(file, block, kBlock)) > 0) {
    // At memory's speed the writes would be thinned to a few dozen samples, good to only 10%.
    if (!reading) usleep(300);
  }
  if (!reading) fsync(file);
  close(file);
  KEEP_FRAME();
}
STEP void BufferedWrite() { Transfer(O_WRONLY | O_CREAT, 512); }
STEP void CachedRead() { Transfer(O_RDONLY, 512); }
STEP void DirectRead() { Transfer(O_RDONLY | O_DIRECT, 256); }
STEP void DirectWrite() { Transfer(O_WRONLY | O_DIRECT, 384); }

void Disk() {
  for (const auto step : {BufferedWrite, CachedRead, DirectRead, DirectWrite}) step();
}

STEP void MapAndUnmap() {
  constexpr std::size_t kSize = 8 << 20;
  munmap(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
              -1, 0),
         kSize);
  KEEP_FRAME();
}

void KernelLock() {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(Repeat, "MapAndUnmap", MapAndUnmap, 0);
}

// Prints the time of one round trip between two threads.
void PingPong() {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) return;
  const std::jthread echo([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
  });
  const double start = Now();
  long rounds = 0;
  for (char byte = 0; rounds % 256 != 0 || Now() < deadline; ++rounds) {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) break;
  }
  std::printf("RoundTrip %.0f\n", (Now() - start) * 1e9 / static_cast<double>(rounds));
  close(there[1]);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> kinds{
      {"sleeps", Sleeps},   {"mutex", Mutex}, {"rwlock", ReadWriteLock},   {"pool", IdlePool},
      {"network", Network}, {"disk", Disk},   {"kernel_lock", KernelLock}, {"ping_pong", PingPong}};
  if (argc < 3 || !kinds.contains(argv[1])) return 2;
  const double start = Now();
  deadline = start + atof(argv[2]);
  argument = argv[3];
  kinds.at(argv[1])();
  std::printf("elapsed %.0f\n", (Now() - start) * 1e9);
  return 0;
}
