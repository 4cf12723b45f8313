#include "cli/capturing/preloadable.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "base/file.h"
#include "base/text.h"

namespace pilotlight {
namespace {

using Obstacle = std::optional<PreloadObstacle>;

std::string OnPath(const std::string& command) {
  const char* folders = std::getenv("PATH");
  if (command.contains('/')) return command;
  for (const auto folder : SplitText(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    std::string path = fmt::format("{}/{}", folder, command);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

// Empty unless the file is a script.
std::string InterpreterOf(int fd) {
  std::array<char, 256> head{};
  if (pread(fd, head.data(), head.size() - 1, 0) < 0) return "";
  std::string_view text(head.data());
  if (!text.starts_with("#!")) return "";
  text = Trim(text.substr(2));
  return std::string(text.substr(0, text.find_first_of(" \t\n")));
}

// Then the loader ignores LD_PRELOAD.
bool GainsPrivileges(const std::string& path, const struct stat& status) {
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

bool HasLoader(Elf* elf) {
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

std::string_view NameAt(Elf* elf, std::size_t strings, std::size_t offset) {
  const char* name = elf_strptr(elf, strings, offset);
  return name != nullptr ? name : "";
}

Obstacle ExamineSymbols(Elf* elf, Elf_Scn* section, std::size_t strings) {
  Obstacle found;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol{};
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const std::string_view name = NameAt(elf, strings, symbol.st_name);
    if (name == "__asan_init" || name == "__tsan_init" || name == "__msan_init") {
      return {{"is built with a sanitizer, which has its own allocator", true}};
    }
    if (name == "malloc" && symbol.st_shndx != SHN_UNDEF) {
      found = {"has its own malloc linked in, of which only the mmap calls can be seen"};
    }
  }
  return found;
}

Obstacle ExamineElf(Elf* elf) {
  if (elf_kind(elf) != ELF_K_ELF) return std::nullopt;
  std::size_t section_names = 0;
  elf_getshdrstrndx(elf, &section_names);
  Obstacle found;
  bool is_go = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    if (header.sh_type == SHT_DYNSYM) found = ExamineSymbols(elf, section, header.sh_link);
    is_go |= NameAt(elf, section_names, header.sh_name) == ".go.buildinfo";
  }
  // Go's heap is read from its runtime, and needs no library.
  if (!HasLoader(elf)) return is_go ? Obstacle() : PreloadObstacle{"is linked statically"};
  if (gelf_getclass(elf) != ELFCLASS64) return {{"is a 32-bit program", true}};
  return found;
}

Obstacle ExamineFile(const std::string& path, int scripts_left) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const UniqueFd file = OpenFile(path, O_RDONLY).value_or(UniqueFd());
  if (const std::string interpreter = InterpreterOf(file.get()); !interpreter.empty()) {
    return scripts_left > 0 ? ExamineFile(interpreter, scripts_left - 1) : std::nullopt;
  }
  if (GainsPrivileges(path, status)) return {{"is setuid or otherwise gains privileges"}};
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  return ExamineElf(elf.get());
}

}  // namespace

std::optional<PreloadObstacle> FindPreloadObstacle(const std::string& command) {
  constexpr int kMaxNestedScripts = 4;  // As in the kernel.
  return ExamineFile(OnPath(command), kMaxNestedScripts);
}

}  // namespace pilotlight
