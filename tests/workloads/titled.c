// A server that sets its process title, as nginx and PostgreSQL do, and then forks workers until
// its input ends.

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char** environ;

// The title takes the room of the arguments and the environment, which moves to the heap.
static void SetTitle(char** argv, const char* title) {
  char* end = argv[0];
  for (char** variable = environ; *variable != NULL; ++variable) {
    end = *variable + strlen(*variable);
    *variable = strdup(*variable);
  }
  memset(argv[0], 0, end - argv[0]);
  snprintf(argv[0], end - argv[0], "%s", title);
}

static void Work(void) {
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;) {
  }
}

int main(int argc, char** argv) {
  (void)argc;
  Work();
  SetTitle(argv, "titled: s3cret");
  puts("ready");
  fflush(stdout);
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  do {
    if (fork() == 0) {
      clearenv();
      Work();
      _exit(0);
    }
    wait(NULL);
  } while (poll(&input, 1, 100) == 0);
}
