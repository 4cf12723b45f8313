// Threads that rest, and threads that are held up in waits that look the same to the kernel.
// usage: rest SECONDS SOCKET-PATH. Prints the ports of its servers, as "name port".
#include <arpa/inet.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <future>
#include <thread>

#include "burn.h"

#define STEP NOINLINE __attribute__((used))

namespace {

using namespace std::chrono_literals;

std::mutex mutex;
std::condition_variable orders, slots;
char byte;

struct Server {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  int listener;

  Server(const char* name, const char* path = nullptr) {
    auto& inet = reinterpret_cast<sockaddr_in&>(address);
    auto& local = reinterpret_cast<sockaddr_un&>(address);
    address.ss_family = path != nullptr ? AF_UNIX : AF_INET;
    if (path != nullptr) std::strncpy(local.sun_path, path, sizeof local.sun_path - 1);
    if (path == nullptr) inet.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(address.ss_family, SOCK_STREAM, 0);
    if (bind(listener, (sockaddr*)&address, sizeof local) != 0 || listen(listener, 16) != 0)
      abort();
    getsockname(listener, (sockaddr*)&address, &size);
    if (path == nullptr) std::printf("%s %d\n", name, ntohs(inet.sin_port));
  }

  int Connect() const {
    const int client = socket(address.ss_family, SOCK_STREAM, 0);
    if (connect(client, (const sockaddr*)&address, size) != 0 || write(client, "?", 1) != 1)
      abort();
    return client;
  }
};

// Threads wait one call below this, so that only the wait tells what they are.
template <class... Arguments>
STEP void Loop(void (*step)(Arguments...), Arguments... arguments) {
  for (;;) step(arguments...);
}

template <class... Arguments>
void Start(void (*step)(Arguments...), Arguments... arguments) {
  std::thread(Loop<Arguments...>, step, arguments...).detach();
}

STEP void Accept(int listener) {
  accept(listener, nullptr, nullptr);
  KEEP_FRAME();
}

STEP void PollListener(int listener) {
  pollfd watched{listener, POLLIN, 0};
  poll(&watched, 1, 50);
  KEEP_FRAME();
}

STEP void NeverCalled() {
  std::unique_lock lock(mutex);
  orders.wait(lock);
}

STEP void CheckFlag() {
  std::unique_lock lock(mutex);
  orders.wait_for(lock, 15ms);
}

STEP void TakeSlot() {
  std::unique_lock lock(mutex);
  slots.wait(lock);
}

STEP void TakeInTime() {
  std::unique_lock lock(mutex);
  slots.wait_until(lock, std::chrono::system_clock::now() + 5s);
}

STEP void FreeSlot() {
  std::this_thread::sleep_for(20ms);
  slots.notify_one();
}

STEP void GetResult() {
  std::promise<int> never;
  never.get_future().get();
}

STEP void ReadReply(int socket) {
  if (read(socket, &byte, 1) < 0) abort();
}

STEP void ReadLocal(int socket) {
  if (read(socket, &byte, 1) < 0) abort();
}

STEP void ReadClient(int socket) {
  if (recv(socket, &byte, 1, 0) < 0) abort();
}

// With a pipe by which others could wake it, as curl has.
STEP void PollReply(int socket, int pipe) {
  pollfd watched[] = {{pipe, POLLIN, 0}, {socket, POLLIN, 0}};
  poll(watched, 2, 30);
  KEEP_FRAME();
}

STEP void SelectReply(int socket) {
  fd_set watched;
  FD_ZERO(&watched);
  FD_SET(socket, &watched);
  select(socket + 1, &watched, nullptr, nullptr, nullptr);
}

// Submits one receive, which is never completed. Negative where io_uring is forbidden.
int OpenRing(int socket) {
  io_uring_params ring{};
  const int descriptor = syscall(SYS_io_uring_setup, 4, &ring);
  if (descriptor < 0) return -1;
  const auto map = [&](std::size_t size, off_t offset) {
    return (char*)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
  };
  char* queue = map(ring.sq_off.array + 4 * ring.sq_entries, IORING_OFF_SQ_RING);
  auto* entry = (io_uring_sqe*)map(sizeof(io_uring_sqe), IORING_OFF_SQES);
  entry->opcode = IORING_OP_RECV;
  entry->fd = socket;
  entry->addr = (unsigned long)&byte;
  entry->len = 1;
  *(unsigned*)(queue + ring.sq_off.tail) = 1;
  return descriptor;
}

STEP void RingReply(int ring) {
  syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0);
  KEEP_FRAME();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Server unused("unused"), first("first"), second("second"), third("third"),
      local("", argv[2]);
  int wake[2];
  if (pipe(wake) != 0) return 1;
  for (int count = 0; count < 3; ++count) {
    Start(Accept, unused.listener);
    Start(NeverCalled);
    Start(TakeSlot);
    Start(TakeInTime);
  }
  Start(PollListener, unused.listener);
  Start(CheckFlag);
  Start(FreeSlot);
  Start(GetResult);
  Start(ReadReply, first.Connect());
  Start(ReadClient, accept(first.listener, nullptr, nullptr));
  Start(PollReply, second.Connect(), wake[0]);
  Start(SelectReply, third.Connect());
  Start(ReadLocal, local.Connect());
  if (const int ring = OpenRing(third.Connect()); ring >= 0) {
    std::puts("ring 1");
    Start(RingReply, ring);
  }
  std::thread([&] { usleep(atof(argv[1]) * 1e6); }).join();
  std::fflush(stdout);
  _exit(0);
}
