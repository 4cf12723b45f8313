// Generates a loop, tells perf's files about it, and runs it under one name and then another.
// usage: tiny_jit KIND SECONDS
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../burn.h"

// Counts its argument down to zero, in a frame with a frame pointer.
#ifdef __x86_64__
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
enum { kLoopStart = 4, kMachine = 62 };
#else
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
enum { kLoopStart = 8, kMachine = 183 };
#endif

static double seconds;
static char path[64];

static char* reserve(void) {
  return mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void generate(char* code, int in_memfd) {
  const int fd = in_memfd ? memfd_create("code", 0) : -1;
  if (in_memfd && write(fd, loop, sizeof loop) < 0) exit(1);
  const int flags = MAP_FIXED | (in_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  if (mmap(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0) != code) exit(1);
  memcpy(code, loop, sizeof loop);
  __builtin___clear_cache(code, code + sizeof loop);
}

ALWAYS_INLINE void run(char* code, double length) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + length;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) ((void (*)(long))code)(1000000);
}

NOINLINE static void early(char* code) { run(code, seconds); }
NOINLINE static void late(char* code) { run(code, seconds * 1.01); }

static void spoil(const char* how) {
  const struct timespec long_ago[2] = {{.tv_sec = 1000}, {.tv_sec = 1000}};
  int failed = 0;
  if (strcmp(how, "foreign") == 0) failed = chown(path, 1234, 1234);
  if (strcmp(how, "stale") == 0) failed = utimensat(AT_FDCWD, path, long_ago, 0);
  if (strcmp(how, "hardlink") == 0) failed = link(path, "/tmp/other");
  if (strcmp(how, "symlink") == 0) failed = rename(path, "/tmp/other") || symlink("other", path);
  if (strcmp(how, "fifo") == 0) failed = unlink(path) || mkfifo(path, 0600);
  if (failed) exit(1);
}

static void with_map(const char* kind) {
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  // Nothing here is executable until the file is as the profiler should find it.
  char* code = reserve();
  const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dprintf(fd, "%lx %zx first name\n", (uintptr_t)code, sizeof loop);
  spoil(kind);
  generate(code, strcmp(kind, "memfd") == 0);
  early(code);
  if (strcmp(kind, "map") != 0) return;
  unlink(path);
  dprintf(fd, "%p 0x%zx second name\n", code, sizeof loop);
  late(code);
}

static void put32(FILE* file, uint32_t value) { fwrite(&value, sizeof value, 1, file); }
static void put64(FILE* file, uint64_t value) { fwrite(&value, sizeof value, 1, file); }

static void begin_record(FILE* file, uint32_t type, size_t size) {
  put32(file, type);
  put32(file, 16 + size);
  put64(file, (uint64_t)(seconds_on(CLOCK_MONOTONIC) * 1e9));
}

static void dump_code(FILE* file, char* code, const char* name, uint32_t line) {
  const char source[] = "script.toy";
  begin_record(file, 2, 16 + 2 * (16 + sizeof source));
  put64(file, (uintptr_t)code);
  put64(file, 2);
  for (int row = 0; row < 2; ++row) {
    put64(file, (uintptr_t)code + row * kLoopStart);
    put64(file, line + row);
    fwrite(source, sizeof source, 1, file);
  }
  begin_record(file, 0, 40 + strlen(name) + 1 + sizeof loop);
  const uint64_t fields[] = {getpid(), (uintptr_t)code, (uintptr_t)code, sizeof loop, line};
  fwrite(fields, sizeof fields, 1, file);
  fwrite(name, strlen(name) + 1, 1, file);
  fwrite(loop, sizeof loop, 1, file);
  fflush(file);
}

// The names alternate far faster than the profiler reads them.
static void with_dump(void) {
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE* file = fopen(path, "w+");
  const uint32_t header[10] = {0x4a695444, 1, sizeof header, kMachine, 0, getpid()};
  fwrite(header, sizeof header, 1, file);
  fflush(file);
  if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED) exit(1);
  char* code = reserve();
  generate(code, 0);
  seconds /= 50;
  for (int round = 0; round < 50; ++round) {
    dump_code(file, code, "first name", 10);
    early(code);
    dump_code(file, code, "second name", 20);
    late(code);
  }
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  seconds = strtod(arguments[2], NULL);
  if (strcmp(arguments[1], "dump") == 0) {
    with_dump();
  } else {
    with_map(arguments[1]);
  }
  KEEP_FRAME();
  return 0;
}
