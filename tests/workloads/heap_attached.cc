// heap_attached BLOCK_BYTES CHURN_FACTOR: leaks 1 MiB/s in blocks of that size, beside churn of
// that many times as much, some of which lives for a second. With a factor of 0 it churns flat out.
// It keeps catching std::bad_alloc, and answers each line on its input with how many rounds it has
// run.

#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <new>

namespace {

std::size_t block_bytes;

char* Fill(void* block, char letter = 'x') {
  asm volatile("" : "+r"(block) : : "memory");
  return static_cast<char*>(std::memset(block, letter, block_bytes));
}

}  // namespace

extern "C" {

[[gnu::noipa]] void lose_request() {
  asm volatile("" : : "r"(Fill(new char[block_bytes])) : "memory");
}

[[gnu::noipa]] void churn_briefly() {
  char* block = Fill(std::malloc(block_bytes));
  std::free(Fill(std::realloc(block, block_bytes + 8)));
}

[[gnu::noipa]] void churn_for_a_second() {
  static std::deque<char*> recent;
  recent.push_back(Fill(new char[block_bytes], 'r'));
  if (recent.size() < (2 << 20) / block_bytes) return;
  delete[] recent.front();
  recent.pop_front();
}

[[gnu::noipa]] void fail_to_allocate(std::size_t size) {
  try {
    Fill(operator new(size));
    std::abort();
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // extern "C"

int main(int, char** arguments) {
  using Clock = std::chrono::steady_clock;
  block_bytes = std::strtoul(arguments[1], nullptr, 10);
  const long factor = std::strtol(arguments[2], nullptr, 10);
  const Clock::time_point start = Clock::now();
  for (long lost = 0, rounds = 0;; ++rounds) {
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    const auto due =
        static_cast<long>(elapsed.count() * (1 << 20)) / static_cast<long>(block_bytes);
    for (; lost < due; ++lost) {
      lose_request();
      churn_for_a_second();
      churn_for_a_second();
      for (long more = 2; more < factor; more += 2) churn_briefly();
    }
    for (int more = 0; factor == 0 && more < 1000; ++more) churn_briefly();
    if (rounds % 16 == 0) fail_to_allocate(std::size_t{1} << 62);
    pollfd input{STDIN_FILENO, POLLIN, 0};
    char line[16];
    if (poll(&input, 1, factor == 0 ? 0 : 5) > 0) {
      if (read(STDIN_FILENO, line, sizeof line) <= 0) return 0;
      dprintf(STDOUT_FILENO, "%ld\n", rounds);
    }
  }
}
