#include "_cgo_export.h"

__attribute__((noinline)) void c_visit(int depth) {
  calledBack(depth);
  __asm__ volatile("" ::: "memory");
}
