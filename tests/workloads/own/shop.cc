// Works and waits only inside the standard library, for as many rounds as its argument says.

#include <chrono>
#include <map>
#include <string>
#include <thread>

[[gnu::noinline]] std::size_t encodeOrder() {
  std::map<std::string, std::string> lines;
  for (int line = 0; line < 10000; ++line) lines[std::to_string(line)].assign(100, 'x');
  return lines.size();
}

[[gnu::noinline]] void sleep_ms(int count) {
  std::this_thread::sleep_for(std::chrono::milliseconds(count));
}

[[gnu::noinline]] int awaitReply() {
  sleep_ms(10);
  return 1;
}

int main(int, char** arguments) {
  std::size_t done = 0;
  for (int round = std::stoi(arguments[1]); round > 0; --round)
    done += encodeOrder() + awaitReply();
  return done == 0 ? 1 : 0;
}
