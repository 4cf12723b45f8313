#include "capture/process/moved_code.h"

#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

namespace pilotlight {
namespace {

constexpr std::uint64_t kLargestGap = 4 << 20;  // Segments are aligned to a huge page at most.

std::vector<Elf64_Phdr> LoadSegments(int fd) {
  Elf64_Ehdr header{};
  if (pread(fd, &header, sizeof header, 0) != sizeof header ||
      header.e_phentsize != sizeof(Elf64_Phdr)) {
    return {};
  }
  std::vector<Elf64_Phdr> segments(std::min<std::size_t>(header.e_phnum, 64));
  const std::size_t bytes = segments.size() * sizeof(Elf64_Phdr);
  if (std::cmp_not_equal(pread(fd, segments.data(), bytes, header.e_phoff), bytes)) return {};
  std::erase_if(segments, [](const Elf64_Phdr& each) { return each.p_type != PT_LOAD; });
  return segments;
}

// What `moved` was, if it lies where the file of `neighbour` has its code.
std::optional<CodeMapping> OriginBy(const CodeMapping& moved, const CodeMapping& neighbour,
                                    std::span<const int> tasks) {
  const std::shared_ptr<const OpenBinary> binary = OpenMapped(neighbour, tasks);
  if (!binary) return std::nullopt;
  const std::vector<Elf64_Phdr> segments = LoadSegments(binary->fd.get());
  const std::uint64_t page = getpagesize();
  // Two segments can share a page of the file, so each is tried.
  for (const Elf64_Phdr& known : segments) {
    const std::uint64_t offset = neighbour.offset.value;
    if (offset + page <= known.p_offset || offset >= known.p_offset + known.p_filesz) continue;
    const std::uint64_t bias = neighbour.start.value - offset + known.p_offset - known.p_vaddr;
    for (const Elf64_Phdr& code : segments) {
      const std::uint64_t start = bias + code.p_vaddr;
      const std::uint64_t end = (start + code.p_filesz + page - 1) / page * page;
      CodeMapping origin = neighbour;
      origin.start.value = std::max(moved.start.value, start / page * page);
      origin.end.value = std::min(moved.end.value, end);
      origin.offset.value = code.p_offset + origin.start.value - start;
      if ((code.p_flags & PF_X) != 0 && origin.start < origin.end && HoldsCopyOf(origin, tasks)) {
        return origin;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool MayBeMovedCode(const CodeMapping& mapping) {
  const std::string& path = mapping.path;
  if (mapping.inode.number == 0) return !path.starts_with("[v");
  return path.starts_with("/anon_hugepage") || path.starts_with("/memfd:") ||
         path.starts_with("/dev/") || path.contains("libhugetlbfs.tmp");
}

bool HoldsCopyOf(const CodeMapping& original, std::span<const int> tasks) {
  const std::shared_ptr<const OpenBinary> binary = OpenMapped(original, tasks);
  if (!binary) return false;
  // One page can be padding, or have a probe's breakpoint.
  using Bytes = std::array<char, 512>;
  for (const std::uint64_t quarter : {0, 1, 2}) {
    const std::uint64_t at = (original.end.value - original.start.value) / 4 * quarter;
    Bytes file{};
    Bytes memory{};
    const iovec local{memory.data(), memory.size()};
    const iovec remote{reinterpret_cast<void*>(original.start.value + at), memory.size()};
    if (pread(binary->fd.get(), file.data(), file.size(), original.offset.value + at) > 0 &&
        process_vm_readv(tasks.front(), &local, 1, &remote, 1, 0) > 0 && file == memory &&
        std::ranges::count(file, file.front()) != std::ssize(file)) {
      return true;
    }
  }
  return false;
}

std::vector<CodeMapping> ParseCodeWithOrigins(std::string_view maps, std::span<const int> tasks) {
  std::vector<CodeMapping> code = ParseCodeMappings(maps);
  if (std::ranges::none_of(code, MayBeMovedCode)) return code;
  std::vector<CodeMapping> files = ParseMappings(maps);
  std::erase_if(files, [](const CodeMapping& each) {
    return each.inode.number == 0 || MayBeMovedCode(each);
  });
  // A compiler can have thousands of mappings.
  int tries_left = 64;
  for (CodeMapping& mapping : code) {
    if (!MayBeMovedCode(mapping)) continue;
    // Whatever else has moved, the data that follows the code has not.
    const auto next = std::ranges::upper_bound(files, mapping.start, {}, &CodeMapping::start);
    if (next == files.end() || next->offset.value == 0 ||
        next->start.value - mapping.end.value > kLargestGap + next->offset.value ||
        --tries_left < 0) {
      continue;
    }
    mapping = OriginBy(mapping, *next, tasks).value_or(mapping);
  }
  return code;
}

}  // namespace pilotlight
