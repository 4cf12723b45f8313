#include "runtimes/go/wait_place.h"

#include <algorithm>
#include <ranges>

namespace pilotlight::go {
namespace {

using Subject = WaitPlace::Subject;
using Stack = std::span<const Function* const>;

// A stream may be a reply, or a subscription that lasts for ever. It is a job only within one.
enum class Meaning { kRest, kJob, kCall, kStream };

struct Clue {
  std::string_view name_end;
  Meaning meaning;
  Subject subject = Subject::kNone;
};

// The innermost one on a stack decides, streams aside.
constexpr auto kClues = std::to_array<Clue>({
    // The goroutine that asked is charged, so those that work for it are at rest.
    {"net/http.(*persistConn).roundTrip", Meaning::kCall, Subject::kHttpConnection},
    {"net/http.(*http2ClientConn).roundTrip", Meaning::kCall, Subject::kHttp2Connection},
    {"net/http.(*http2ClientConn).RoundTrip", Meaning::kCall, Subject::kHttp2Connection},
    {"x/net/http2.(*ClientConn).roundTrip", Meaning::kCall, Subject::kXHttp2Connection},
    {"x/net/http2.(*ClientConn).RoundTrip", Meaning::kCall, Subject::kXHttp2Connection},
    {"net/http.http2transportResponseBody.Read", Meaning::kStream},
    {"x/net/http2.transportResponseBody.Read", Meaning::kStream},
    {"net/http.(*bodyEOFSignal).Read", Meaning::kStream},
    {"net/http.(*Transport).getConn", Meaning::kCall},
    {"Stream).waitOnHeader", Meaning::kCall},  // gRPC, as are the next two.
    {"transport.(*recvBufferReader).readClient", Meaning::kStream},
    {"transport.(*recvBufferReader).readMessageHeaderClient", Meaning::kStream},
    {"net/http.(*Transport).dialConnFor", Meaning::kRest},
    {"net/http.(*persistConn).readLoop", Meaning::kRest},
    {"net/http.(*persistConn).writeLoop", Meaning::kRest},
    {"ClientConn).readLoop", Meaning::kRest},
    {"clientStream).doRequest", Meaning::kRest},
    {"transport.(*http2Client).reader", Meaning::kRest},
    {"transport.(*loopyWriter).run", Meaning::kRest},

    {".ServeHTTP", Meaning::kJob},
    {"net/http.(*response).finishRequest", Meaning::kJob},
    {"grpc.(*Server).handleStream", Meaning::kJob},
    {"database/sql.(*DB).conn", Meaning::kJob},

    {"internal/poll.(*FD).Accept", Meaning::kRest},
    {"net/http.(*conn).serve", Meaning::kRest},
    {"net/http.(*connReader).backgroundRead", Meaning::kRest},
    {"serverConn).serve", Meaning::kRest},
    {"serverConn).readFrames", Meaning::kRest},
    {"transport.(*http2Server).HandleStreams", Meaning::kRest},
    {"database/sql.(*Rows).awaitDone", Meaning::kRest},
    {"database/sql.(*Tx).awaitDone", Meaning::kRest},
    {"workqueue.(*Type).Get", Meaning::kRest},
    {"workqueue.(*Typed).Get", Meaning::kRest},
    {"runtime.block", Meaning::kRest},
    {"runtime.coroswitch", Meaning::kRest},
});

std::string WithoutTypeArguments(std::string name) {
  const std::size_t open = name.find('[');
  const std::size_t close = name.rfind(']');
  return open < close && close != std::string::npos ? name.erase(open, close + 1 - open) : name;
}

// Its depth, or the size of the stack.
std::size_t Find(Stack stack, std::string_view name_start) {
  return std::ranges::find_if(
             stack, [=](const Function* each) { return each->name.starts_with(name_start); }) -
         stack.begin();
}

bool Has(Stack stack, std::string_view name_start) {
  return Find(stack, name_start) < stack.size();
}

// Mutex.lockSlow, RWMutex.Lock and RWMutex.RLock each sleep on a semaphore of their own.
std::optional<WaitPlace> PlaceInMutex(Stack stack) {
  const std::size_t frame = Find(stack, "runtime.semacquire1");
  if (frame + 2 >= stack.size() || !stack[frame + 1]->name.contains("Mutex")) return std::nullopt;
  const std::string_view caller = stack[frame + 2]->name;
  const bool is_writer = Has(stack, "sync.(*RWMutex).Lock");
  WaitPlace place{"lock", Subject::kMutexSemaphore, frame, is_writer};
  if (!caller.ends_with(".lockSlow")) {
    place.subject = is_writer ? Subject::kWriterSemaphore : Subject::kReaderSemaphore;
    place.is_read_write = true;
  }
  place.is_in_condition = Has(stack, "sync.(*Cond).Wait");
  return place;
}

WaitPlace PlaceOfParking(Stack stack) {
  if (Has(stack, "time.Sleep")) return {"sleep"};
  if (!Has(stack, "runtime.netpollblock")) {
    return {.is_in_condition = Has(stack, "sync.runtime_notifyListWait")};
  }
  const std::size_t frame = Find(stack, "net.(*netFD).");
  if (frame == stack.size()) return {Has(stack, "net.") ? "network" : "other"};
  const std::string_view name = stack[frame]->name;
  return {.wait = "network",
          .subject = name.ends_with(".connect") ? Subject::kConnectingSocket : Subject::kSocket,
          .subject_frame = frame,
          .is_reading = name.contains(").Read") || name.contains(").read")};
}

struct Position {
  bool is_in_loop = false;
  bool is_first = true;  // No other wait for a channel comes before it in that loop.
};

Position PositionOf(RuntimeAddress call, const Code& code) {
  const std::optional<std::size_t> after = code.Find(call.value + 1);
  if (!after || *after == 0) return {};
  const std::size_t site = *after - 1;
  const std::vector<bool> later = code.Reachable(site, [](std::size_t) { return false; });
  if (!later[site]) return {};
  const auto is_in_the_way = [&](std::size_t at) {
    return later[at] && code.instructions[at].callee == Callee::kChannel;
  };
  return {true, code.Reachable(0, is_in_the_way)[site]};
}

// A goroutine waits for a job where it receives, before all else, at the top of its own loop. What
// it waits for in the functions that this calls is part of a job.
bool AwaitsJob(Stack stack, std::span<const RuntimeAddress> frames, CodeReader& code) {
  const auto own = std::ranges::find_if(
      stack, [](const Function* each) { return !each->IsRuntime() && !each->IsSync(); });
  const Stack inner(stack.begin(), own);
  const bool ranges = Has(inner, "runtime.chanrecv2");
  const bool receives = Has(inner, "runtime.chanrecv") || Has(inner, "runtime.selectgo") ||
                        Has(inner, "sync.runtime_notifyListWait");
  if (own == stack.end() || stack.back()->name != "runtime.goexit") return false;
  std::size_t closures = 0;
  std::size_t callers = 0;
  for (const Function* caller : Stack(own + 1, stack.end())) {
    if (caller->is_special || caller->IsRuntime() || caller->IsSync()) continue;
    ++(caller->name.contains(".func") ? closures : callers);
  }
  const bool is_top = closures + callers == 0;
  if (Has(inner, "sync.(*WaitGroup).Wait")) return is_top;
  if (!receives || callers > (ranges ? 1 : 0)) return false;
  const Position position = PositionOf(frames[inner.size()], code.Decode(**own));
  return is_top ? ranges || position.is_first
                : position.is_in_loop && (ranges || position.is_first);
}

}  // namespace

WaitPlace PlaceOf(std::span<const RuntimeAddress> frames, Functions& functions, CodeReader& code) {
  std::vector<const Function*> stack(frames.size());
  std::ranges::transform(frames, stack.begin(),
                         [&](RuntimeAddress frame) { return &functions.At(frame.value); });
  if (const std::optional<WaitPlace> place = PlaceInMutex(stack)) return *place;
  if (std::ranges::all_of(stack, &Function::IsRuntime)) return {"idle"};

  WaitPlace place = PlaceOfParking(stack);
  place.is_locking = std::ranges::any_of(stack, [&](const Function* each) {
    const Callee callee = each->IsSync() ? code.CalleeAt(each->entry) : Callee::kOther;
    return callee == Callee::kLock || callee == Callee::kInLock;
  });
  for (std::size_t frame = 0; frame < stack.size(); ++frame) {
    const std::string name = WithoutTypeArguments(stack[frame]->name);
    const auto* clue = std::ranges::find_if(
        kClues, [&](const Clue& each) { return name.ends_with(each.name_end); });
    if (clue == kClues.end()) continue;
    if (clue->meaning == Meaning::kStream) {
      place.is_in_stream = true;
      if (place.wait == "other") place.wait = "network";
      continue;
    }
    if (clue->meaning == Meaning::kRest) {
      place.wait = "idle";
      place.subject = Subject::kNone;
      return place;
    }
    place.is_in_job = true;
    if (clue->meaning == Meaning::kCall && place.wait == "other") {
      place.wait = "network";
      place.subject = clue->subject;
      place.subject_frame = frame;
    }
    return place;
  }
  if (place.wait == "other" && AwaitsJob(stack, frames, code)) place.wait = "idle";
  return place;
}

}  // namespace pilotlight::go
