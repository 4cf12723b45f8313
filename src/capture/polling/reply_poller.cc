#include "capture/polling/reply_poller.h"

namespace pilotlight {
namespace {

constexpr Duration kFirstWatch = 5s;
constexpr Duration kLongestLull = 2min;

std::shared_ptr<const PolledStack> ReplyStack() {
  static const auto stack = std::make_shared<const PolledStack>(
      PolledStack{.managed = {std::make_shared<ManagedFrame>(
                      "[event loop]", std::vector<LineText>{{"[awaiting a reply]"}})}});
  return stack;
}

}  // namespace

bool ReplyPoller::PollReplies(int pid, SocketReader& sockets, Poll& poll) {
  const Instant now = Monotonic::now();
  if (expected_until_ == Instant{}) expected_until_ = now + kFirstWatch;
  const auto before = std::exchange(due_, {});
  std::map<std::string, Value> waited;
  for (const SocketRecord& record : sockets.AwaitingReplies(pid)) {
    const auto earlier = before.find(record.descriptor);
    if (record.is_sure == 0 && (earlier == before.end() || earlier->second != record.position)) {
      continue;
    }
    due_[record.descriptor] = record.position;
    waited[sockets.PeerOf(record)] += poll.Waited(1, record.one_in);
    expected_until_ = now + kLongestLull;
  }
  for (const auto& [peer, value] : waited) {
    poll.Add(
        {"offcpu", value, ReplyStack(), {{"wait", "network"}, {"peer", peer}, {"waiter", "task"}}});
  }
  return now < expected_until_;
}

}  // namespace pilotlight
