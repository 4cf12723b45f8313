#include "symbols/code_mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <map>
#include <tuple>

#include "base/file.h"
#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

using RootKey = std::tuple<std::uint64_t, std::uint64_t>;  // Mount and inode.

RootKey KeyOfRoot(int fd, const char* path) {
  struct statx status{};
  statx(fd, path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status);
  return {status.stx_mnt_id, status.stx_ino};
}

// One descriptor per container, however many of its files are open. Null for our own root.
std::shared_ptr<const UniqueFd> ShareRoot(UniqueFd root) {
  static const RootKey own = KeyOfRoot(AT_FDCWD, "/");
  static std::map<RootKey, std::weak_ptr<const UniqueFd>> open_roots;
  if (!root) return nullptr;
  const RootKey key = KeyOfRoot(root.get(), "");
  if (key == own) return nullptr;
  std::erase_if(open_roots, [](const auto& entry) { return entry.second.expired(); });
  auto shared = open_roots[key].lock();
  if (!shared) open_roots[key] = shared = std::make_shared<const UniqueFd>(std::move(root));
  return shared;
}

UniqueFd OpenPath(const std::string& path) { return OpenFile(path, O_PATH).value_or(UniqueFd()); }

// Overlay and btrfs report another device than the kernel's records do, so only the number counts.
bool IsInode(const UniqueFd& fd, const Inode& inode) {
  struct stat status{};
  return fd && fstat(fd.get(), &status) == 0 && status.st_ino == inode.number;
}

// Through one of the kernel's own links, which still lead to a deleted file.
UniqueFd OpenLinked(int task, const std::string& link, const CodeMapping& mapping) {
  const UniqueFd found = OpenPath(fmt::format("/proc/{}/{}", task, link));
  if (!found) return {};
  // By now something else may be mapped there. An overlay can renumber the right file, though.
  const bool same = IsInode(found, mapping.inode) || ReadProcLink(task, link) == mapping.path;
  return same ? ReopenRegularFile(found.get()).value_or(UniqueFd()) : UniqueFd();
}

UniqueFd OpenByPath(const UniqueFd& root, const CodeMapping& mapping) {
  UniqueFd fd = root ? OpenInRoot(root.get(), mapping.path).value_or(UniqueFd()) : UniqueFd();
  return IsInode(fd, mapping.inode) ? std::move(fd) : UniqueFd();
}

std::uint64_t Hex(std::string_view text) {
  return ParseNumber<std::uint64_t>(text, 16).value_or(0);
}

}  // namespace

std::vector<CodeMapping> ParseMappings(std::string_view maps, bool only_code) {
  std::vector<CodeMapping> mappings;
  while (!maps.empty()) {
    // 7f0c1e428000-7f0c1e57d000 r-xp 00026000 fe:00 3117   /usr/lib/libc.so.6
    std::string_view line = TakeUntil(maps, '\n');
    const std::string_view start = TakeUntil(line, '-');
    const std::string_view end = TakeUntil(line, ' ');
    if (!TakeUntil(line, ' ').contains('x') && only_code) continue;
    CodeMapping mapping{{Hex(start)}, {Hex(end)}, {Hex(TakeUntil(line, ' '))}};
    const std::uint64_t major = Hex(TakeUntil(line, ':'));
    mapping.inode.device = makedev(major, Hex(TakeUntil(line, ' ')));
    mapping.inode.number = ParseNumber<std::uint64_t>(TakeUntil(line, ' ')).value_or(0);
    mapping.path = WithoutDeletedMark(Trim(line));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::vector<CodeMapping> ParseCodeMappings(std::string_view maps) {
  return ParseMappings(maps, /*only_code=*/true);
}

std::shared_ptr<const OpenBinary> OpenMapped(const CodeMapping& mapping,
                                             std::span<const int> tasks) {
  const auto opened = [&](UniqueFd fd, UniqueFd root) {
    return std::make_shared<const OpenBinary>(std::move(fd), ShareRoot(std::move(root)),
                                              mapping.path);
  };
  for (const int task : tasks) {
    UniqueFd root = OpenPath(fmt::format("/proc/{}/root", task));
    if (!root) continue;
    const auto range = fmt::format("map_files/{:x}-{:x}", mapping.start.value, mapping.end.value);
    UniqueFd fd = OpenLinked(task, range, mapping);
    if (!fd) fd = OpenByPath(root, mapping);
    // An ordinary user may not follow map_files.
    if (!fd) fd = OpenLinked(task, "exe", mapping);
    if (fd) return opened(std::move(fd), std::move(root));
  }
  UniqueFd fd = OpenByPath(OpenPath("/"), mapping);
  return fd ? opened(std::move(fd), {}) : nullptr;
}

std::shared_ptr<const OpenBinary> OpenVdso() {
  for (const CodeMapping& mapping : ParseCodeMappings(ReadProcFile(getpid(), "maps"))) {
    if (mapping.path != "[vdso]") continue;
    UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
    const std::string_view bytes(reinterpret_cast<const char*>(mapping.start.value),
                                 mapping.end.value - mapping.start.value);
    if (!copy || !WriteAll(copy.get(), bytes)) break;
    return std::make_shared<const OpenBinary>(std::move(copy), nullptr, mapping.path);
  }
  return nullptr;
}

}  // namespace pilotlight
