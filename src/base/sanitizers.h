#pragma once

// What a process owes the sanitizers when it does something that they do not foresee. In an
// ordinary build, none of this does anything.

#include <sys/prctl.h>

#ifdef __has_feature
#define PILOTLIGHT_HAS_FEATURE(name) __has_feature(name)
#else
#define PILOTLIGHT_HAS_FEATURE(name) 0
#endif

extern "C" const char* __sanitizer_get_report_path();
extern "C" void __lsan_do_leak_check();

namespace pilotlight {

#if defined(__SANITIZE_ADDRESS__) || PILOTLIGHT_HAS_FEATURE(address_sanitizer)
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif

#if defined(__SANITIZE_THREAD__) || PILOTLIGHT_HAS_FEATURE(thread_sanitizer)
inline constexpr bool kThreadSanitizer = true;
#else
inline constexpr bool kThreadSanitizer = false;
#endif

inline constexpr bool kSanitized = kAddressSanitizer || kThreadSanitizer;

// Call before giving up the right to open files. The log is otherwise opened at the first report.
inline void OpenSanitizerLog() {
  if constexpr (kSanitized) __sanitizer_get_report_path();
}

// Call before _exit(), which skips the check.
inline void CheckForLeaks() {
  if constexpr (kAddressSanitizer) {
    prctl(PR_SET_DUMPABLE, 1);  // The check traces our threads, which a change of user forbids.
    __lsan_do_leak_check();
  }
}

}  // namespace pilotlight
