package main

/*
// Moves the goroutine's slot in thread-local storage from its usual place.
__thread volatile long ballast[5] __attribute__((aligned(64))) = {1};

__attribute__((noinline)) static void c_leaf(void) {
#ifdef __x86_64__
  __asm__ volatile("mov $1, %%r14" ::: "r14");  // Go's register for the goroutine.
#endif
  for (ballast[1] = 0; ballast[1] < 1000000; ++ballast[1]) {}
}
*/
import "C"

func init() {
	kinds["c"] = func() { under(func() { repeat(func() { C.c_leaf() }) }, "endpoint", "/c") }
}
