#include "symbols/frames/trampolines.h"

#include <array>
#include <cstring>

namespace pilotlight::symbols {
namespace {

using namespace std::string_view_literals;

struct Pattern {
  Machine machine;
  std::string_view code;
  UnwindRule rule;
  std::size_t lead_in = 0;  // Bytes of `code` that come before the trampoline.
};

constexpr UnwindRule kSignal{.kind = kUnwindSignal};

constexpr std::array kPatterns = {
    // mov $SYS_rt_sigreturn, %rax or %eax or x8; syscall or svc
    Pattern{Machine::kX86, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, kSignal},
    Pattern{Machine::kX86, "\xb8\x0f\0\0\0\x0f\x05"sv, kSignal},
    Pattern{Machine::kArm64, "\x68\x11\x80\xd2\x01\0\0\xd4"sv, kSignal},
    // In make_fcontext: push %rbp; jmp *%rbx; then xor %rdi, %rdi; call _exit
    Pattern{Machine::kX86, "\x55\xff\xe3\x48\x31\xff\xe8"sv, kCoroutineRoot, 3},
    // Likewise: str x1, [x0, #152]; ret; then mov x0, #0
    Pattern{Machine::kArm64, "\x01\x4c\0\xf9\xc0\x03\x5f\xd6\0\0\x80\xd2"sv, kCoroutineRoot, 8},
};

// string_view::find stops at every match of the first byte, which here is a common one.
std::size_t Find(std::string_view code, std::string_view pattern, std::size_t from) {
  if (from >= code.size()) return std::string_view::npos;
  const void* found = memmem(&code[from], code.size() - from, pattern.data(), pattern.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - code.data();
}

}  // namespace

std::vector<Trampoline> FindTrampolines(const ElfFile& file, AddressRange range) {
  std::vector<Trampoline> found;
  for (const auto& [machine, pattern, rule, lead_in] : kPatterns) {
    if (machine != file.machine() || range.size() < pattern.size()) continue;
    const std::string_view code = file.BytesIn(range);
    for (std::size_t at = 0; (at = Find(code, pattern, at)) != std::string_view::npos; ++at) {
      found.push_back({{range.start + at + lead_in, range.start + at + pattern.size()}, rule});
    }
  }
  return found;
}

bool IsContextTrampoline(const ElfFile& file, AddressRange function) {
  constexpr std::size_t kLongest = 128;
  if (function.size() > kLongest) return false;
  std::string_view code = file.BytesIn(function);
  if (file.machine() == Machine::kArm64) {
    // Assembly functions open with a landing pad, bti c, or with a nop in its place.
    if (code.starts_with("\x5f\x24\x03\xd5") || code.starts_with("\x1f\x20\x03\xd5")) {
      code.remove_prefix(4);
    }
    // mov x0, x19; cbnz x0, setcontext
    return code.size() >= 8 && code.starts_with("\xe0\x03\x13\xaa") && code[7] == '\xb5';
  }
  if (code.starts_with("\xf3\x0f\x1e\xfa")) code.remove_prefix(4);  // endbr64
  return code.starts_with("\x48\x89\xdc");                          // mov %rbx, %rsp
}

}  // namespace pilotlight::symbols
