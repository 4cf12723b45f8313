#include "capture/sampling/bpf/usercopy_deadlock.h"

#include <bpf/bpf.h>

#include <charconv>
#include <optional>

#include "base/file.h"

namespace pilotlight {
namespace {

constexpr const char* kProgram = "is_call_of";
constexpr std::uint64_t kSearchedBytes = 192;

// Of a global function. Zero if the kernel hides its addresses.
std::optional<std::uint64_t> AddressOf(std::string_view symbols, std::string_view function) {
  constexpr std::size_t kDigits = 16;
  const std::size_t end = symbols.find(fmt::format(" T {}\n", function));
  if (end == std::string_view::npos || end < kDigits) return std::nullopt;
  std::uint64_t address = 0;
  std::from_chars(&symbols[end - kDigits], &symbols[end], address, 16);
  return address;
}

}  // namespace

bool IsPastUsercopyDeadlock(KernelVersion version) {
  return version >= KernelVersion{6, 3, 10} ||
         (version >= KernelVersion{6, 1, 36} && version < KernelVersion{6, 2, 0});
}

bool HasUsercopyDeadlock(std::string_view symbols, const CallTest& is_call_of) {
  const auto reader = AddressOf(symbols, "copy_from_user_nofault");
  if (!reader) return true;  // The list tells nothing.
  // The change that brought the fault made find_vmap_area global, for the sake of that check.
  if (!AddressOf(symbols, "__check_object_size") || !AddressOf(symbols, "find_vmap_area")) {
    return false;
  }
  // The fix added this call, which leaves no trace but on x86-64.
  const std::uint64_t added = AddressOf(symbols, "nmi_uaccess_okay").value_or(0);
  for (std::uint64_t offset = 0; added != 0 && offset < kSearchedBytes; ++offset) {
    if (is_call_of(*reader + offset, added)) return false;
  }
  return true;
}

void PrepareDeadlockCheck(BpfObject& object) {
  if (!IsPastUsercopyDeadlock(RunningKernelVersion())) object.Enable(kProgram);
}

Result<> CheckForDeadlock(const BpfObject& object) {
  if (!object.IsLoaded(kProgram)) return {};
  const auto is_call_of = [&](std::uint64_t instruction, std::uint64_t function) {
    const std::array arguments{instruction, function};
    bpf_test_run_opts run{
        .sz = sizeof run, .ctx_in = arguments.data(), .ctx_size_in = sizeof arguments};
    return bpf_prog_test_run_opts(object.ProgramFd(kProgram), &run) == 0 && run.retval != 0;
  };
  if (!HasUsercopyDeadlock(ReadFile("/proc/kallsyms").value_or(""), is_call_of)) return {};
  return Fail(
      "this kernel can deadlock when a BPF program reads a stack; install your vendor's latest, "
      "or 6.1.36 or a later 6.1, or 6.3.10 or later");
}

}  // namespace pilotlight
