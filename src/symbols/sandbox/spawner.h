#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace pilotlight::symbols {

// How a child knows what it is: its only argument, and where its end of the channel is.
inline constexpr std::string_view kWorkerArgument = "--symbol-worker";
inline constexpr std::string_view kForkServerArgument = "--symbol-fork-server";
inline constexpr int kWorkerChannelFd = 3;

// Starts a worker, as a child of this thread, with `socket` as its channel. Loading the program
// costs more than reading a small library does, so in a burst they are forked from a fork server,
// which has read no binary and ends soon after.
Result<pid_t> SpawnWorker(int socket);

// The fork server's side. It returns only in each new worker.
void ServeForks();

}  // namespace pilotlight::symbols
