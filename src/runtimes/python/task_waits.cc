#include "runtimes/python/task_waits.h"

#include <algorithm>
#include <ranges>

#include "base/hash.h"
#include "runtimes/python/transports.h"
#include "runtimes/wait_words.h"

namespace pilotlight::python {
namespace {

constexpr Duration kLongWait = 10s;
constexpr Duration kWitnessLife = 30s;
constexpr std::uint64_t kFutureCallback = 24;
constexpr std::uint64_t kMethodSelf = 24;
constexpr std::uint64_t kFirstField = 16;
constexpr std::size_t kBorrowingDepth = 3;

struct Place {
  std::string_view file;  // How it ends.
  std::string_view function;

  bool Has(const LiveFrame& frame) const {
    return frame.function() == function && frame.file().ends_with(file);
  }
};

// A task rests if one of these asked for the wait.
constexpr auto kRestingPlaces = std::to_array<Place>({
    {"/uvicorn/server.py", "main_loop"},
    {"/uvicorn/lifespan/on.py", "receive"},
    {"/aiohttp/web.py", "_run_app"},
    {"/aiohttp/web_protocol.py", "start"},
    {"/aiohttp/worker.py", "_run"},
    {"/hypercorn/utils.py", "raise_shutdown"},
    {"/hypercorn/asyncio/lifespan.py", "asgi_receive"},
    {"/websockets/asyncio/connection.py", "keepalive"},
    {"/websockets/legacy/protocol.py", "keepalive_ping"},
});

// The standard library's, and not a package's own folder of that name, such as redis/asyncio.
bool IsAsyncio(const LiveFrame& frame) {
  const std::string_view file = frame.file();
  const std::size_t folder = file.rfind("/asyncio/");
  return folder != std::string_view::npos && file.substr(0, folder)
                                                 .substr(file.substr(0, folder).rfind('/') + 1)
                                                 .starts_with("python3");
}

// The frames up to the one that called into asyncio.
std::span<const LiveFrame> Callers(const AwaitChain& chain) {
  std::span frames(chain.frames);
  while (!frames.empty() && IsAsyncio(frames.back())) frames = frames.first(frames.size() - 1);
  return frames;
}

bool Borrows(std::span<const LiveFrame> callers) {
  return std::ranges::any_of(callers.last(std::min(callers.size(), kBorrowingDepth)),
                             NamesBorrowing, &LiveFrame::function);
}

}  // namespace

void TaskWaits::BeginPoll(Instant now) {
  now_ = now;
  peers_.clear();
  std::erase_if(witnesses_,
                [now](const auto& entry) { return now - entry.second.checked > kWitnessLife; });
}

TaskWait TaskWaits::Describe(Object task, Object future, const AwaitChain& chain, Poll& poll) {
  if (chain.frames.empty()) return {"other"};
  const LiveFrame& last = chain.frames.back();
  const std::span<const LiveFrame> callers = Callers(chain);
  const std::string_view primitive = IsAsyncio(last) ? last.function() : "";
  const bool is_known_rest =
      !callers.empty() &&
      std::ranges::any_of(kRestingPlaces, [&](auto place) { return place.Has(callers.back()); });
  if (is_known_rest || primitive == "serve_forever" || primitive == "sock_accept") return {"idle"};
  if (primitive == "sleep") return {"sleep"};
  if (primitive == "acquire") {
    const Object lock = objects_.WithoutCell(last.scope.arguments[0]);
    if (!objects_.Derives(objects_.TypeOf(lock), "Lock")) return {"other"};  // A semaphore.
    const LiveFrame& caller = callers.empty() ? last : callers.back();
    return {.kind = "lock",
            .lock_name = locks_.NameOf(lock, "asyncio.Lock", caller.scope,
                                       caller.name->lines.front().function, now_),
            .lock = lock,
            .is_in_with = chain.frames.size() > callers.size() + 1};
  }
  if (std::optional<std::string> peer = PeerOf(future, chain, poll)) {
    if (*peer == "client" && HasLasted(task, future, chain)) return {"idle"};
    return {"network", *std::move(peer)};
  }
  if (Borrows(callers) || chain.ends_in_extension) return {"other"};

  const std::string& awaited = objects_.TypeOf(future).name;
  const bool joins = awaited == "_GatheringFuture" || primitive == "_wait" ||
                     last.file().ends_with("/asyncio/taskgroups.py");
  const bool awaits_signal = primitive == "get" || primitive == "wait";
  // With only its first function on the stack, it is in the middle of no job.
  if ((joins || awaits_signal) && callers.size() <= 1 &&
      std::ranges::none_of(callers, NamesServing, &LiveFrame::function)) {
    return {"idle"};
  }
  const bool is_bare =
      primitive.empty() && IsAwaitedByTask(objects_.Word(future + kFutureCallback));
  return {(joins || awaits_signal || is_bare) && HasLasted(task, future, chain) ? "idle" : "other"};
}

// Nothing if it is not waiting for a socket.
std::optional<std::string> TaskWaits::PeerOf(Object future, const AwaitChain& chain, Poll& poll) {
  const LiveFrame& last = chain.frames.back();
  const std::span<const LiveFrame> callers = Callers(chain);
  const bool in_asyncio = IsAsyncio(last);
  const bool in_streams = in_asyncio && last.file().ends_with("/streams.py");
  const bool in_socket_call = in_asyncio && last.function().starts_with("sock_");
  std::optional<int> descriptor;
  if (in_streams) {
    descriptor = TransportOf(objects_, last);
  } else if (in_socket_call) {
    descriptor = SocketArgumentOf(objects_, last);
  } else if (!callers.empty() && (!in_asyncio || last.function().starts_with("wait"))) {
    // A protocol waits on a future or an event, which its transport's callback sets. One that is
    // chained to an executor's is not that.
    const Object callback = objects_.Word(future + kFutureCallback);
    if (objects_.TypeOf(future).name != "_asyncio.Future") return std::nullopt;
    if (FunctionName(callback) == "_call_check_cancel") return std::nullopt;
    descriptor = TransportOf(objects_, callers.back());
    if (!descriptor && (chain.ends_in_extension || callers.back().function() == "wait_async" ||
                        !IsAwaitedByTask(callback))) {
      descriptor = SocketArgumentOf(objects_, callers.back());
    }
  }
  if (!descriptor) return in_socket_call ? std::optional("") : std::nullopt;
  const auto [entry, added] = peers_.try_emplace(*descriptor);
  if (added) entry->second = poll.PeerOf(*descriptor);
  return entry->second;
}

bool TaskWaits::HasLasted(Object task, Object future, const AwaitChain& chain) {
  std::uint64_t place = 0;
  for (const LiveFrame& frame : chain.frames) place = MixHash(place, frame.code + frame.offset);
  Witness& witness = witnesses_[place];
  if (std::exchange(witness.checked, now_) != now_) {
    const auto state = witness.task != 0 ? tasks_.Read(witness.task) : std::nullopt;
    if (!state || state->future != witness.future) {
      witness = {task, future, now_, now_, witness.lasted};
    } else if (now_ - witness.since >= kLongWait) {
      witness.lasted = now_;
    }
  }
  return witness.lasted != Instant{} && now_ - witness.lasted < kWitnessLife;
}

Object TaskWaits::TaskBehindTimeout(const AwaitChain& chain) {
  if (chain.frames.empty() || !Place{"/asyncio/tasks.py", "wait_for"}.Has(chain.frames.back())) {
    return 0;
  }
  return chain.frames.back().scope.arguments[0];
}

bool TaskWaits::IsAwaitedByTask(Object callback) {
  const std::string& type = objects_.TypeOf(callback).name;
  if (type == "TaskWakeupMethWrapper") return true;  // 3.9's.
  if (type == "functools.partial") {
    const Object arguments = objects_.Word(callback + kFirstField + 8);
    const Object waiter = objects_.Word(arguments + 24);
    return FunctionName(objects_.Word(callback + kFirstField)) == "_release_waiter" &&
           objects_.Word(waiter + kFutureCallback) != 0;
  }
  return type.starts_with("builtin_") &&
         objects_.Derives(objects_.TypeOf(objects_.Word(callback + kMethodSelf)), "_asyncio.Task");
}

std::string TaskWaits::FunctionName(Object function) {
  if (objects_.TypeOf(function).name != "function") return {};
  return objects_.Text(objects_.Word(function + objects_.offsets().function_name));
}

}  // namespace pilotlight::python
