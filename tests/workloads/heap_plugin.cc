// C++ for a C program to load, so that the standard library arrives late and in a scope of its own.

#include <cstdint>
#include <new>

#include "heap_work.h"

namespace {

int handler_calls = 0;

void GiveUp() {
  ++handler_calls;
  std::set_new_handler(nullptr);
}

}  // namespace

extern "C" void* plugin_allocate(std::size_t size) { return used(new char[size]); }

// 1 if running out of memory goes as the standard says.
extern "C" int plugin_exhaust() {
  constexpr std::size_t kTooMuch = PTRDIFF_MAX / 2;
  handler_calls = 0;
  std::set_new_handler(GiveUp);
  if (used(operator new(kTooMuch, std::nothrow)) != nullptr) return 0;
  try {
    used(operator new[](kTooMuch));
  } catch (const std::bad_alloc&) {
    return handler_calls;
  }
  return 0;
}
