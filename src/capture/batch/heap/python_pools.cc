#include "capture/batch/heap/python_pools.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/file.h"
#include "base/hash.h"
#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kSmallestArena = 256 << 10;
constexpr std::size_t kMaxCandidates = 1 << 16;
constexpr std::uint64_t kMaxScannedBytes = 64ULL << 30;

struct PoolHeader {
  std::uint32_t blocks_in_use;
  std::uint32_t padding;
  std::uint64_t free_block;
  std::uint64_t next_pool;
  std::uint64_t previous_pool;
  std::uint32_t arena;
  std::uint32_t size_class;
  std::uint32_t next_offset;  // Of the first block that has never been used.
  std::uint32_t last_offset;

  // Zero unless the fields fit together.
  std::uint64_t PoolSize(std::uint64_t address) const {
    if (size_class >= PythonPools::kSizeClasses || next_offset < sizeof *this) return 0;
    const std::uint64_t block = PythonPools::SizeOf(size_class);
    const std::uint64_t size = last_offset + block;
    const std::uint64_t used = next_offset - sizeof *this;
    const bool fits = (size == 4 << 10 || size == 16 << 10) && address % size == 0 &&
                      next_offset <= size && used % block == 0 && blocks_in_use <= used / block &&
                      (free_block == 0 || free_block - address < size);
    return fits ? size : 0;
  }
};

std::uint64_t WordAt(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

// Reading any other page would make the kernel map it, or fetch it from swap.
void AddResident(const UniqueFd& page_map, std::uint64_t start, std::uint64_t end,
                 std::uint64_t pool_size, std::vector<std::uint64_t>& addresses) {
  constexpr int kPresentBit = 63;
  const std::uint64_t page = getpagesize();
  std::array<std::uint64_t, 2048> entries{};
  for (; start < end; start += entries.size() * page) {
    const std::uint64_t stop = std::min(end, start + entries.size() * page);
    const std::size_t size = (stop - start) / page * sizeof entries[0];
    if (pread(page_map.get(), entries.data(), size, start / page * sizeof entries[0]) !=
        static_cast<ssize_t>(size)) {
      return;
    }
    for (std::uint64_t at = (start + pool_size - 1) / pool_size * pool_size; at < stop;
         at += pool_size) {
      if (entries[(at - start) / page] >> kPresentBit != 0) addresses.push_back(at);
    }
  }
}

}  // namespace

PoolCandidates PoolCandidates::Of(int pid, std::uint64_t pool_size) {
  PoolCandidates found;
  const auto page_map = OpenFile(fmt::format("/proc/{}/pagemap", pid), O_RDONLY);
  if (!page_map) return found;
  const std::string maps = ReadProcFile(pid, "maps");
  std::uint64_t scanned = 0;
  for (const std::string_view line : SplitText(maps, '\n')) {
    std::vector<std::string_view> fields = SplitText(line, ' ');
    const bool is_anonymous =
        fields.size() == 5 || (fields.size() > 5 && fields[5].starts_with("[anon"));
    if (!is_anonymous || fields[1] != "rw-p") continue;
    const auto start = ParseNumber<std::uint64_t>(TakeUntil(fields[0], '-'), 16).value_or(0);
    const auto end = ParseNumber<std::uint64_t>(fields[0], 16).value_or(0);
    if (end < start + kSmallestArena || scanned + (end - start) > kMaxScannedBytes) continue;
    scanned += end - start;
    AddResident(*page_map, start, end, pool_size, found.addresses);
  }
  // By address, so that each count looks at the same ones.
  while (found.addresses.size() > kMaxCandidates) {
    found.one_in *= 2;
    std::erase_if(found.addresses,
                  [&](std::uint64_t at) { return MixHash(0, at) % found.one_in != 0; });
  }
  return found;
}

PythonPools::Census PythonPools::Count(std::span<const std::uint64_t> addresses, double weight) {
  Census census{};
  std::array<ProcessMemory::Range, 256> ranges;
  std::array<PoolHeader, ranges.size()> headers{};
  while (!addresses.empty()) {
    const std::size_t count = std::min(ranges.size(), addresses.size());
    for (std::size_t at = 0; at < count; ++at) ranges[at] = {addresses[at], sizeof(PoolHeader)};
    const std::size_t read = memory_.ReadRanges(
        std::span(ranges).first(count), {reinterpret_cast<char*>(headers.data()), sizeof headers});
    for (std::size_t at = 0; at < read; ++at) {
      const PoolHeader& pool = headers[at];
      const std::uint64_t size = pool.PoolSize(addresses[at]);
      if (size == 0 || pool.blocks_in_use == 0) continue;
      pool_size_ = size;
      census[pool.size_class] +=
          weight * static_cast<double>(pool.blocks_in_use * SizeOf(pool.size_class));
      // The first pool of a list follows its head, which lies among the interpreter's variables.
      if (pool.free_block != 0 && pool.previous_pool % size != 0) {
        lists_[pool.size_class] = pool.previous_pool;
      }
    }
    addresses = addresses.subspan(std::min(read + 1, count));  // One may have been unmapped.
  }
  return census;
}

std::optional<std::vector<std::uint64_t>> PythonPools::FreeBlocks(std::uint64_t pool,
                                                                  std::size_t size_class) const {
  const auto bytes = pool % pool_size_ == 0 ? memory_.Bytes(pool, pool_size_) : std::nullopt;
  if (!bytes) return std::nullopt;
  PoolHeader header{};
  std::memcpy(&header, bytes->data(), sizeof header);
  if (header.PoolSize(pool) != pool_size_ || header.size_class != size_class) return std::nullopt;
  const std::uint64_t size = SizeOf(size_class);
  std::vector<std::uint64_t> blocks;
  for (std::uint64_t block = header.free_block; block != 0; block = WordAt(*bytes, block - pool)) {
    const std::uint64_t offset = block - pool - sizeof header;
    // It changed while it was read.
    if (offset >= pool_size_ || offset % size != 0 || blocks.size() > pool_size_ / size) {
      return std::nullopt;
    }
    blocks.push_back(block);
  }
  for (std::uint64_t offset = header.next_offset; offset <= header.last_offset; offset += size) {
    blocks.push_back(pool + offset);
  }
  return blocks;
}

std::vector<std::uint64_t> PythonPools::NextBlocks(std::size_t size_class) const {
  if (lists_[size_class] == 0) return {};
  const auto first =
      memory_.Read<std::uint64_t>(lists_[size_class] + offsetof(PoolHeader, next_pool));
  return FreeBlocks(first.value_or(1), size_class).value_or(std::vector<std::uint64_t>());
}

bool PythonPools::IsInUse(std::uint64_t block, std::size_t size_class) const {
  const auto free = FreeBlocks(block - block % pool_size_, size_class);
  return free && std::ranges::count(*free, block) == 0;
}

// The type of a type has Py_TPFLAGS_TYPE_SUBCLASS.
bool PythonPools::IsType(std::uint64_t address) const {
  constexpr std::size_t kFlagsOffset = 168;
  const auto type = memory_.Read<std::uint64_t>(address + 8);
  const auto flags = type ? memory_.Read<std::uint64_t>(*type + kFlagsOffset) : std::nullopt;
  return flags && *flags >> 31 == 1;
}

std::optional<PythonPools::Content> PythonPools::Inspect(std::uint64_t block,
                                                         std::size_t size_class) const {
  const auto bytes = memory_.Bytes(block, SizeOf(size_class));
  if (!bytes) return std::nullopt;
  // An object starts with its reference count and its type. Two words for the collector may come
  // before it, and before those two for an instance's attributes.
  for (const std::size_t offset : {0, 16, 32}) {
    const std::uint64_t count = WordAt(*bytes, offset);
    if (count >> 32 != 0 || !IsType(WordAt(*bytes, offset + 8))) continue;
    return Content{offset == 0 ? std::nullopt : std::optional(offset), count == 0,
                   Hash64(std::string_view(*bytes).substr(offset + 8), count == 0)};
  }
  // A dictionary's keys have a count but no type, and so has a float while it waits for reuse.
  return Content{std::nullopt, WordAt(*bytes, 0) == 0, Hash64(*bytes)};
}

}  // namespace pilotlight
