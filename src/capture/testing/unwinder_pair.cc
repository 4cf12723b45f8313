#include "capture/testing/unwinder_pair.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

int FindNoDebugFile(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                    GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{dwfl_linux_proc_find_elf, FindNoDebugFile};

std::shared_ptr<Dwfl> AttachLibdw(int pid) {
  std::shared_ptr<Dwfl> dwfl(dwfl_begin(&kCallbacks), dwfl_end);
  if (dwfl_linux_proc_report(dwfl.get(), pid) != 0 ||
      dwfl_report_end(dwfl.get(), nullptr, nullptr) != 0 ||
      dwfl_linux_proc_attach(dwfl.get(), pid, /*assume_ptrace_stopped=*/true) != 0) {
    throw std::runtime_error(dwfl_errmsg(-1));
  }
  return dwfl;
}

RuntimeAddress MainStackTop(std::string_view maps) {
  std::string_view line = maps.substr(maps.rfind('\n', maps.find("[stack]")) + 1);
  TakeUntil(line, '-');
  return {ParseNumber<std::uint64_t>(TakeUntil(line, ' '), 16).value()};
}

}  // namespace

void UnwinderPair::FollowMappings() {
  const std::string maps = ReadProcFile(tracee_.pid(), "maps");
  const std::vector<CodeMapping> mappings = ParseCodeMappings(maps);
  if (std::exchange(mapping_count_, mappings.size()) == mappings.size()) return;
  for (const CodeMapping& mapping : mappings) {
    const auto file = files_.Find(mapping, std::array{tracee_.pid()}, /*open_now=*/false);
    space_.Map({mapping.start, mapping.end, mapping.offset, file}, 0);
  }
  stack_top_ = MainStackTop(maps);
  dwfl_ = AttachLibdw(tracee_.pid());
}

RuleAnswer UnwinderPair::RuleAt(RuntimeAddress address) {
  const Space::Mapping* mapping = space_.Find(address);
  if (mapping == nullptr) return {RuleAnswer::Kind::kNotCode};
  if (!mapping->file) return {RuleAnswer::Kind::kCode};
  files_.Prepare(*mapping, std::array{tracee_.pid()}, Monotonic::now());
  const CodeFile& file = *mapping->file;
  while (file.state == CodeFile::State::kLoading) files_.Collect(1s);
  const auto elf = file.ToElfAddress(mapping->ToFileOffset(address));
  return {RuleAnswer::Kind::kCode, elf ? file.image->table.RuleAt(*elf) : UnwindRule{}};
}

Walk UnwinderPair::Ours() {
  Walk walk;
  UnwindState state = tracee_.state();
  const auto lookup = [this](RuntimeAddress address) { return RuleAt(address); };
  walk.whole =
      WalkStack(state, tracee_.CopyStack(stack_top_), lookup, walk.frames) == WalkEnd::kRoot;
  return walk;
}

Walk UnwinderPair::Libdws() {
  const auto add = [](Dwfl_Frame* frame, void* into) -> int {
    auto& frames = static_cast<Walk*>(into)->frames;
    Dwarf_Addr pc = 0;
    bool interrupted = false;
    if (!dwfl_frame_pc(frame, &pc, &interrupted)) return DWARF_CB_ABORT;
    frames.push_back({interrupted ? pc : pc - 1});
    return frames.size() < kMaxUserFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  Walk walk;
  walk.whole = dwfl_getthread_frames(dwfl_.get(), tracee_.pid(), add, &walk) == 0;
  return walk;
}

bool UnwinderPair::HasCfi(RuntimeAddress address) const {
  Dwfl_Module* module = dwfl_addrmodule(dwfl_.get(), address.value);
  return std::ranges::any_of(std::array{dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}, [&](auto find) {
    Dwarf_Addr bias = 0;
    Dwarf_CFI* cfi = find(module, &bias);
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(cfi, address.value - bias, &frame) != 0) return false;
    std::free(frame);
    return true;
  });
}

std::string UnwinderPair::Describe(RuntimeAddress address) const {
  const Space::Mapping* mapping = space_.Find(address);
  if (mapping == nullptr || !mapping->file) return fmt::format("{:#x}", address.value);
  const auto elf = mapping->file->ToElfAddress(mapping->ToFileOffset(address));
  const char* name =
      dwfl_module_addrname(dwfl_addrmodule(dwfl_.get(), address.value), address.value);
  return fmt::format("{}+{:#x} {}", BaseName(mapping->file->path), elf.value_or(ElfAddress{}).value,
                     name == nullptr ? "" : name);
}

}  // namespace pilotlight
