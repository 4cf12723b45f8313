#include "heap/python_reuse.h"

#include <algorithm>
#include <optional>

#include "heap/live_table.h"
#include "heap/next.h"
#include "heap/random.h"

namespace pilotlight::heap {
namespace {

constexpr std::size_t kFloatSize = 24;
constexpr std::size_t kKeysSizes[]{120, 160};  // Of a small dict's table: since 3.11, and in 3.10.
constexpr std::size_t kLargestReused = 216;    // A tuple of 20.
constexpr std::int64_t kShortestGap = 16;
constexpr std::int64_t kLongestGap = 64 << 10;
constexpr std::int64_t kBytesToSettle = 1 << 10;  // An object unchanged for so long is complete.

struct Watched {
  const std::uint64_t* words = nullptr;
  std::uint64_t id = 0;
  std::size_t size = 0;
  std::uint64_t fingerprint = 0;
  std::int64_t unchanged_for = 0;
};

constinit const void* container_types[3]{};
constinit thread_local Watched watched[8]{};
constinit thread_local unsigned next_watched = 0;
constinit thread_local std::int64_t gap = kLongestGap;

// Which word is its reference count, if it is of a kind that is reused.
std::optional<std::size_t> CountWordOf(const Watched& object) {
  // The collector's two words come before a container's count and type.
  const auto* type = reinterpret_cast<const void*>(object.words[3]);
  if (object.size > 32 && std::ranges::count(container_types, type) != 0) return 2;
  const bool is_keys = std::ranges::count(kKeysSizes, object.size) != 0 && object.words[0] <= 1 &&
                       (object.words[1] & 0xff) == 3;  // Eight slots.
  return object.size == kFloatSize || is_keys ? std::optional(0) : std::nullopt;
}

// False once there is no more to learn.
bool LookAt(Watched& object) {
  // Our own threads free such a block only with the GIL, so it cannot go while we read it.
  if (IdOfBlock(object.words) != object.id) return false;
  const std::optional<std::size_t> count = CountWordOf(object);
  if (!count) return false;
  std::uint64_t fingerprint = 0;
  for (std::size_t word = *count + 1; word < object.size / 8; ++word) {
    fingerprint = Scramble(fingerprint ^ object.words[word]);
  }
  const bool has_changed = fingerprint != object.fingerprint;
  if (object.words[*count] == 0 || (has_changed && object.unchanged_for >= kBytesToSettle)) {
    RemoveBlock(object.words);
    return false;
  }
  object.unchanged_for = has_changed ? 0 : object.unchanged_for + gap;
  object.fingerprint = fingerprint;
  return true;
}

}  // namespace

void FindReusedTypes() {
  container_types[0] = FindOptional("PyDict_Type", RTLD_DEFAULT);
  container_types[1] = FindOptional("PyList_Type", RTLD_DEFAULT);
  container_types[2] = FindOptional("PyTuple_Type", RTLD_DEFAULT);
}

std::int64_t WatchForReuse(const void* block, std::size_t size) {
  const std::optional<std::uint64_t> id = IdOfBlock(block);
  if (!id || size < kFloatSize || size > kLargestReused) return gap;
  watched[next_watched++ % std::size(watched)] = {static_cast<const std::uint64_t*>(block), *id,
                                                  size};
  return gap = kShortestGap;
}

std::int64_t ForgetReusedObjects() {
  bool any = false;
  for (Watched& object : watched) {
    if (object.words != nullptr && !LookAt(object)) object = {};
    any |= object.words != nullptr && object.unchanged_for < kBytesToSettle;
  }
  // Most objects die young, so the looks start close together.
  return gap = any ? std::min(gap + gap / 2, kLongestGap) : kLongestGap;
}

}  // namespace pilotlight::heap
