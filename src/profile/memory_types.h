#pragma once

#include <string_view>

// Types that say how much a process holds. All carry a process's labels.
namespace pilotlight::memory_types {

// Gauges.

// Resident bytes, with no stack. A label tells the process's own from files and shared memory.
inline constexpr std::string_view kRss = "rss";
inline constexpr std::string_view kBackingLabel = "backing";
inline constexpr std::string_view kBackingAnonymous = "anon";
inline constexpr std::string_view kBackingFile = "file";
// Bytes of a runtime's own heap that were in use after its last collection, with no stack.
inline constexpr std::string_view kLiveHeap = "live_heap";
// On a gauge of a runtime's heap that may still count garbage.
inline constexpr std::string_view kConfirmedLabel = "confirmed";
inline constexpr std::string_view kUnconfirmed = "no";
// Goroutines, asyncio tasks and virtual threads, by stack.
inline constexpr std::string_view kTasks = "tasks";

// Measures (see measures.h).

// The most that a runtime lets its heap grow to, such as Java's -Xmx. A gauge.
inline constexpr std::string_view kHeapLimit = "__heap_limit";
// The limit of the cgroup that would first refuse the process more memory, if there is one, and
// how much of that limit is taken by memory that the kernel cannot drop. Gauges.
inline constexpr std::string_view kCgroupLimit = "__memory_limit";
inline constexpr std::string_view kCgroupUsed = "__memory_used";
// One sample of each for a process that the kernel killed for want of memory: 1, and the most
// bytes that it ever had resident.
inline constexpr std::string_view kOomKills = "__oom_kills";
inline constexpr std::string_view kOomPeak = "__oom_peak";

}  // namespace pilotlight::memory_types
