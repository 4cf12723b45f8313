#include "symbols/frames/trampolines.h"

#include <array>
#include <cstring>

namespace pilotlight::symbols {
namespace {

using namespace std::string_view_literals;

struct Pattern {
  Machine machine;
  std::string_view code;
};

constexpr std::array kPatterns = {
    Pattern{Machine::kX86, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv},  // mov $15, %rax; syscall
    Pattern{Machine::kX86, "\xb8\x0f\0\0\0\x0f\x05"sv},          // mov $15, %eax; syscall
    Pattern{Machine::kArm64, "\x68\x11\x80\xd2\x01\0\0\xd4"sv},  // mov x8, #139; svc #0
};

// string_view::find stops at every match of the first byte, which here is a common one.
std::size_t Find(std::string_view code, std::string_view pattern, std::size_t from) {
  if (from >= code.size()) return std::string_view::npos;
  const void* found = memmem(&code[from], code.size() - from, pattern.data(), pattern.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - code.data();
}

}  // namespace

std::vector<AddressRange> FindSignalTrampolines(const ElfFile& file, AddressRange range) {
  std::vector<AddressRange> found;
  for (const auto& [machine, pattern] : kPatterns) {
    if (machine != file.machine() || range.size() < pattern.size()) continue;
    const std::string_view code = file.BytesIn(range);
    for (std::size_t at = 0; (at = Find(code, pattern, at)) != std::string_view::npos; ++at) {
      found.push_back({range.start + at, range.start + at + pattern.size()});
    }
  }
  return found;
}

}  // namespace pilotlight::symbols
