void calledBack(int depth);  // In Go.

__attribute__((noinline)) void c_visit(int depth) {
  calledBack(depth);
  __asm__ volatile("" ::: "memory");
}
