// The entry point of the tarball's program, which brings its own C library. The kernel finds a
// dynamic loader only by an absolute path. So packaging/build.py retypes the program's PT_INTERP
// as PT_SHLIB, which the kernel ignores, and has it start here, and this does what the kernel would
// have done, with the loader in
// ../lib/pilotlight. Nothing is relocated yet, so it may use no library and no pointer in data.

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstdint>

// Calls LoadLoader with the initial stack, and jumps to what it returns, with the stack as it was.
#ifdef __aarch64__
asm(".text; .globl pilotlight_relative_start; pilotlight_relative_start:"
    "mov x0, sp; bl LoadLoader; mov x16, x0; mov x0, 0; br x16");
#else
asm(".text; .globl pilotlight_relative_start; pilotlight_relative_start:"
    "mov %rsp, %rdi; call LoadLoader; xor %edx, %edx; jmp *%rax");
#endif

namespace {

template <class T>
std::int64_t Word(T value) {
  return (std::int64_t)value;  // NOLINT(google-readability-casting): it may be a pointer.
}

// Ends the process if the call fails.
std::int64_t Call(std::int64_t number, std::int64_t a, std::int64_t b = 0, std::int64_t c = 0,
                  std::int64_t d = 0, std::int64_t e = 0, std::int64_t f = 0) {
#ifdef __aarch64__
  register std::int64_t x8 asm("x8") = number;
  register std::int64_t result asm("x0") = a;
  register std::int64_t x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d;
  register std::int64_t x4 asm("x4") = e, x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(result)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
#else
  std::int64_t result = number;
  register const std::int64_t r10 asm("r10") = d;
  register const std::int64_t r8 asm("r8") = e;
  register const std::int64_t r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
#endif
  if (result >= 0 || number == SYS_write) return result;
  static constexpr char kMessage[] =
      "pilotlight: cannot load ../lib/pilotlight/ld.so; keep the unpacked folder whole, link to "
      "bin/pilotlight rather than copy it, and have /proc mounted\n";
  Call(SYS_write, 2, Word(kMessage), sizeof kMessage - 1);
  return Call(SYS_exit_group, 127);
}

std::int64_t OpenLoader() {
  constexpr std::int64_t kLongestPath = 4096;
  char path[kLongestPath];
  path[0] = 0;
  std::int64_t end =
      Call(SYS_readlinkat, AT_FDCWD, Word("/proc/self/exe"), Word(path), kLongestPath - 1);
  while (end > 0 && path[end - 1] != '/') --end;
  path[end] = 0;
  const std::int64_t folder = Call(SYS_openat, AT_FDCWD, Word(path), O_PATH);
  const std::int64_t file = Call(SYS_openat, folder, Word("../lib/pilotlight/ld.so"), O_RDONLY);
  Call(SYS_close, folder);
  return file;
}

std::uint64_t& Auxiliary(std::uint64_t* stack, std::uint64_t type) {
  std::uint64_t* entry = stack + stack[0] + 2;  // Past the arguments.
  while (*entry++ != 0) {
  }
  while (entry[0] != type) entry += 2;
  return entry[1];
}

void MapSegment(const Elf64_Phdr& segment, std::int64_t file, std::int64_t base,
                std::int64_t page) {
  const int rights = ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
                     ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const std::int64_t start = base + Word(segment.p_vaddr);
  const std::int64_t slack = start % page;
  if (segment.p_memsz == segment.p_filesz) {
    Call(SYS_mmap, start - slack, Word(segment.p_filesz) + slack, rights, MAP_PRIVATE | MAP_FIXED,
         file, Word(segment.p_offset) - slack);
    return;
  }
  // It ends in zeros, which the reserved memory has already.
  Call(SYS_mprotect, start - slack, Word(segment.p_memsz) + slack, rights);
  Call(SYS_pread64, file, start, Word(segment.p_filesz), Word(segment.p_offset));
}

// The loader takes its own name from PT_INTERP, so that must be back.
void RestoreInterpreter(std::uint64_t* stack, std::int64_t page) {
  auto* header = reinterpret_cast<Elf64_Phdr*>(Auxiliary(stack, AT_PHDR));
  while (header->p_type != PT_SHLIB) ++header;
  const std::int64_t start = Word(header) / page * page;
  Call(SYS_mprotect, start, page, PROT_READ | PROT_WRITE);
  header->p_type = PT_INTERP;
  Call(SYS_mprotect, start, page, PROT_READ);
}

}  // namespace

extern "C" [[gnu::visibility("hidden")]] void _start();  // NOLINT: the C library's name.

extern "C" [[gnu::used, gnu::visibility("hidden")]] std::int64_t LoadLoader(std::uint64_t* stack) {
  const std::int64_t page = Word(Auxiliary(stack, AT_PAGESZ));
  const std::int64_t file = OpenLoader();
  const std::int64_t first_page = Call(SYS_mmap, 0, page, PROT_READ, MAP_PRIVATE, file);
  const auto& elf = *reinterpret_cast<const Elf64_Ehdr*>(first_page);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(first_page + elf.e_phoff);
  std::int64_t size = 0;
  for (int index = 0; index < elf.e_phnum; ++index) {
    if (segments[index].p_type == PT_LOAD)
      size = Word(segments[index].p_vaddr + segments[index].p_memsz);
  }
  const std::int64_t base = Call(SYS_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  for (int index = 0; index < elf.e_phnum; ++index) {
    if (segments[index].p_type == PT_LOAD) MapSegment(segments[index], file, base, page);
  }
  const std::int64_t entry = base + Word(elf.e_entry);
  Call(SYS_munmap, first_page, page);
  Call(SYS_close, file);
  RestoreInterpreter(stack, page);
  Auxiliary(stack, AT_BASE) = base;
  Auxiliary(stack, AT_ENTRY) = Word(_start);
  return entry;
}
