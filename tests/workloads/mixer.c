// Spends its time on one line of an inlined function. It is C and C++.

static inline unsigned long mix(unsigned long x) {
  if (x == 77) return 1;
  return x / (x % 1021 + 3) * 6364136223846793005UL + x % 8191;  // Hot.
}

__attribute__((noinline)) unsigned long drive(unsigned long x, long calls) {
  for (long call = 0; call < calls; ++call) {
    x = mix(x + call);
  }
  return x;
}

int main(int count, char** words) { return drive(count, 60000000) == 0 && words == 0; }
