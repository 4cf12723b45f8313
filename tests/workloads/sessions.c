// Leaks 2 MiB a second until it is killed.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char* volatile latest;

__attribute__((noipa)) static void open_session(void) {
  latest = malloc(100 << 10);  // Never freed.
  memset(latest, 1, 100 << 10);
  latest[0] = 0;
}

int main(void) {
  for (;;) {
    open_session();
    usleep(50000);
  }
}
