#pragma once

// Reading /proc. A process can end at any moment, so most of these just come back empty then.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pilotlight {

// Fails unless /proc shows our own PID namespace.
Result<> CheckProcIsOurs();

// The inode of our PID namespace, or zero if it is the machine's first.
std::uint32_t OwnPidNamespace();

std::vector<int> ListProcesses();
std::vector<int> ListThreads(int pid);
bool ProcessExists(int pid);

// /proc/ID/NAME. A thread's id works even when the process's first thread has exited.
std::string ReadProcFile(int id, std::string_view name);
std::string ReadProcLink(int id, std::string_view name);

// A field of /proc/ID/stat after the name, by its number in proc(5).
std::optional<std::uint64_t> ReadStatField(int id, std::size_t number);

// A line of /proc/ID/status that holds a number, such as "PPid".
std::optional<std::uint64_t> StatusNumber(std::string_view status, std::string_view field);
std::optional<std::uint64_t> ReadStatusNumber(int id, std::string_view field);

// Without the " (deleted)" that the kernel appends.
std::string_view WithoutDeletedMark(std::string_view path);

// "0-3,8" as in /sys/devices/system/cpu/online.
std::vector<int> ParseCpuList(std::string_view list);
std::vector<int> OnlineCpus();
std::vector<int> PresentCpus();  // Online or not.

// Whether a thread that was blocked after that many context switches has been woken.
bool HasRunSince(int tid, std::uint64_t switches);

}  // namespace pilotlight
