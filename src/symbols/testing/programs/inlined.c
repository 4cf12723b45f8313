// The tests know these functions' line numbers.

volatile int sink;

static inline __attribute__((always_inline)) void Inner(int value) { sink = value * 7; }

static inline __attribute__((always_inline)) void Middle(int value) {
  Inner(value);
  sink = 1;
}

static __attribute__((noinline, used)) void Outer(int value) {
  Middle(value);
  sink = 2;
}

int main(int argc, char** argv) {
  Outer(argc);
  return argv == 0;
}
