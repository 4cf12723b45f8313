#pragma once

#include <thread>

namespace pilotlight {

// Keeps a server's resident memory close to what it has in use, for as long as the thread lives.
// Call it before any other thread starts.
std::jthread LimitAllocatorSlack();

}  // namespace pilotlight
