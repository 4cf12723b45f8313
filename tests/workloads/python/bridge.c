// C for Python to call through ctypes, which lets go of the GIL meanwhile.

__attribute__((noinline)) int call_back(int (*function)(void)) { return function() + 1; }

__attribute__((noinline)) void spin_in_c(int rounds) {
  for (volatile int round = 0; round < rounds; round = round + 1) continue;
}
