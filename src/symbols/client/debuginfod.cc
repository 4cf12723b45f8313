#include "symbols/client/debuginfod.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "base/log.h"
#include "base/text.h"
#include "base/time.h"

namespace pilotlight::symbols {
namespace {

using Clock = std::chrono::steady_clock;

// Other binaries' names wait behind a download, so a server that is away must not be waited for.
constexpr Duration kLongestSilence = 15s;
constexpr Duration kPauseAfterFailure = 10min;

// Loaded on first use: with its HTTP and TLS libraries it costs megabytes in every process.
class Library {
 public:
  Library() {
    void* library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (library == nullptr) {
      LogWarning("DEBUGINFOD_URLS is set, but libdebuginfod is missing; install libdebuginfod1");
      return;
    }
    const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
    const auto set_progress =
        reinterpret_cast<void (*)(void*, Progress)>(dlsym(library, "debuginfod_set_progressfn"));
    find_ = reinterpret_cast<Find>(dlsym(library, "debuginfod_find_debuginfo"));
    if (begin != nullptr && set_progress != nullptr && find_ != nullptr) client_ = begin();
    if (client_ != nullptr) set_progress(client_, GiveUpIfSilent);
  }

  UniqueFd Fetch(const std::string& build_id) {
    const std::scoped_lock lock(mutex_);
    if (client_ == nullptr || Clock::now() < paused_until_) return {};
    transfer = {.last_change = Clock::now()};
    const int result = find_(client_, build_id.c_str(), 0, nullptr);  // Length 0: the id is in hex.
    if (transfer.was_silent || (result < 0 && result != -ENOENT)) {
      LogWarning("cannot fetch debug files: {}; check DEBUGINFOD_URLS",
                 std::generic_category().message(transfer.was_silent ? ETIMEDOUT : -result));
      paused_until_ = Clock::now() + kPauseAfterFailure;
    }
    return UniqueFd(result);
  }

 private:
  using Progress = int (*)(void* client, long done, long total);
  using Find = int (*)(void* client, const char* id, int id_size, char** path);

  struct Transfer {
    Clock::time_point last_change;
    long bytes;
    bool was_silent;
  };
  static inline thread_local Transfer transfer;

  static int GiveUpIfSilent(void* /*client*/, long done, long total) {
    // While the total is unknown, `done` counts rounds of waiting.
    if (total > 0 && done != transfer.bytes) transfer = {Clock::now(), done};
    transfer.was_silent = Clock::now() - transfer.last_change > kLongestSilence;
    return transfer.was_silent ? 1 : 0;
  }

  std::mutex mutex_;
  void* client_ = nullptr;
  Find find_ = nullptr;
  Clock::time_point paused_until_;
};

}  // namespace

UniqueFd FetchDebugFile(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || Trim(servers).empty()) return {};
  static Library library;
  return library.Fetch(build_id);
}

}  // namespace pilotlight::symbols
