#include "terminal/progress.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/status_line.h"
#include "base/text.h"
#include "terminal/terminal.h"

namespace pilotlight {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kQuietStart = 500ms;
constexpr Duration kRedrawEvery = 100ms;

bool CanRedraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool IsInBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

class Ticker {
 public:
  Ticker() {
    // Signals are for the main thread, which may hold them back later.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void Set(std::string_view activity, std::optional<Duration> length) {
    const std::scoped_lock lock(mutex_);
    activity_ = Printable(activity);
    length_ = length;
    start_ = Clock::now();
  }

 private:
  void Run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    std::condition_variable_any wake;
    for (Duration pause = kQuietStart;; pause = kRedrawEvery) {
      if (wake.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) break;
      if (!IsInBackground()) SetStatusLine(Line());
    }
    SetStatusLine("");
  }

  std::string Line() const {
    constexpr std::size_t kBarWidth = 20;
    const Duration elapsed = Clock::now() - start_;
    std::string time = fmt::format(" {:.1f}s", std::chrono::duration<double>(elapsed).count());
    if (length_ && *length_ > 0s) {
      const double share = std::min(std::chrono::duration<double>(elapsed) / *length_, 1.0);
      const std::string bar = Bar(share, kBarWidth);
      time += fmt::format(" of {} [{}{:{}}]", FormatDuration(*length_), bar, "",
                          kBarWidth - std::min(DisplayWidth(bar), kBarWidth));
    }
    // A line that wraps could not be erased.
    const std::size_t width = Terminal(STDERR_FILENO).width() - 1;
    return CutEnd(CutEnd(activity_, width - std::min(DisplayWidth(time), width / 2)) + time, width);
  }

  std::mutex mutex_;
  std::string activity_;
  std::optional<Duration> length_;
  Clock::time_point start_;
  std::jthread thread_;  // Last, so that it stops first.
};

std::optional<Ticker> ticker;

}  // namespace

void ShowProgress(std::string_view activity, std::optional<Duration> length) {
  if (!CanRedraw()) return;
  if (!ticker) ticker.emplace();
  ticker->Set(activity, length);
}

void EndProgress() { ticker.reset(); }

}  // namespace pilotlight
