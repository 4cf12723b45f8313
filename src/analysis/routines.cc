#include "analysis/routines.h"

#include "analysis/own/provenance.h"
#include "base/text.h"

namespace pilotlight {

bool IsSystemLibrary(std::string_view path) {
  static const Pattern libraries = FixedPattern(
      R"((lib(c|pthread|rt|dl|jemalloc|tcmalloc\w*|mimalloc|pilotlight-heap)|ld(-\w+)*)[-.].*so.*)"
      R"(|\[vdso\]|linux-vdso.*)");
  return libraries.MatchesAll(BaseName(path));
}

bool IsAllocator(std::string_view function) {
  static const Pattern allocators = FixedPattern(
      R"((_*(GI_+)?(libc_|int_|je_|tc_|mi_)?)"
      R"((malloc|calloc|realloc|reallocarray|c?free|memalign|posix_memalign|aligned_alloc|p?valloc)"
      R"(|mallocx|rallocx|s?dallocx|free_sized|mmap(64)?|munmap|mremap|s?brk|strn?dup))"
      R"(|operator (new|delete)(\[\])?|tc_(new|delete)\w*|__(rust|rdl)_(alloc\w*|realloc|dealloc))"
      R"(|runtime\.(mallocgc\w*|newobject|newarray|makeslice|growslice))([(@].*)?)");
  return allocators.MatchesAll(function);
}

bool IsCommonRoutine(std::string_view function) {
  static const Pattern routines = FixedPattern(
      R"((_*(GI_+)?(libc_)?()"
      R"(w?mem(cpy|pcpy|move|set|cmp|cmpeq|r?chr)|bcmp|bzero)"
      R"(|str(n?len|n?cmp|n?cpy|n?cat|r?chr|chrnul|n?casecmp|str)|stpn?cpy)"
      R"()(_(chk|sse|ssse3|avx|evex|erms|generic|a64fx|asimd|sve|simd)\w*)?)"
      R"(|_*(GI_+)?(pthread_(mutex|rwlock|spin|cond|barrier|clockjoin)_\w+|pthread_join|lll_\w+)"
      R"(|(new_)?sem_(wait|timedwait|post)\w*|futex_\w+|gthread_\w+|syscall|syscall_cancel\w*))"
      R"(|runtime\.(memmove|memclr\w*|memequal|lock2?|unlock2?|futex\w*|gopark\w*|semacquire\w*))"
      R"(|(internal/)?sync\.(\(\*(RW)?Mutex\)\.\w+|runtime_\w+))([(@].*)?)"
      // What the standard libraries wrap locks and allocation in.
      R"(|(\S+ )?(std::(__1::|__cxx11::)?(\w*mutex|lock_guard|unique_lock|scoped_lock|shared_lock)"
      R"(|condition_variable|__condvar|(__new_)?allocator|allocator_traits|_Vector_base))"
      R"(|__gnu_cxx::new_allocator)(<|::).*)"
      R"(|std::(sys::.*(futex|mutex|rwlock|condvar)|sync::(poison::)?(mutex|rwlock)).*)"
      R"(|<?alloc::(alloc|raw_vec)::.*)");
  return IsAllocator(function) || routines.MatchesAll(function);
}

}  // namespace pilotlight
