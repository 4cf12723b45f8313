#include "runtimes/python/thread_names.h"

#include "base/proc_fs.h"
#include "base/text.h"
#include "runtimes/own_tid.h"

namespace pilotlight::python {
namespace {

constexpr Duration kNameLife = 30s;
constexpr Duration kShortestListGap = 100ms;
constexpr std::size_t kMaxKnown = 8192;

}  // namespace

std::string ThreadNames::NameOf(int tid, std::string_view kernel_name) {
  if (tid == pid_) return {};  // The program's name says more than "MainThread".
  if (known_.size() > kMaxKnown) known_.clear();
  const Instant now = Monotonic::now();
  Known& known = known_[tid];
  if (known.read == Instant{} || now - known.read > kNameLife) {
    known.own_tid = OwnTid(tid);
    known.name.clear();
    known.read = now;
  }
  if (known.name.empty() && known.own_tid != 0) known.name = ReadName(known.own_tid, now);
  // A name that the program gave the kernel itself stays.
  return kernel_name == process_name_ || known.name.starts_with(kernel_name) ? known.name : "";
}

std::string ThreadNames::ReadName(std::uint64_t own_tid, Instant now) {
  objects_.Expire(now);
  const auto find = [&]() -> Object {
    const auto found = threads_.find(own_tid);
    const bool is_same = found != threads_.end() && objects_.SmallNumber(objects_.Attribute(
                                                        found->second, "_native_id")) == own_tid;
    return is_same ? found->second : 0;
  };
  Object thread = find();
  // The list of many threads takes longer to read, so it is read less often.
  if (thread == 0 && now - listed_ > kShortestListGap + 5ms * threads_.size()) {
    ListThreads(now);
    thread = find();
  }
  return objects_.Text(objects_.Attribute(thread, "_name"));
}

void ThreadNames::ListThreads(Instant now) {
  listed_ = now;
  process_name_ = Trim(ReadProcFile(pid_, "comm"));
  threads_.clear();
  const Object active = objects_.Attribute(objects_.Module("threading"), "_active");
  for (const auto& [ident, thread] : objects_.Items(active)) {
    if (const auto id = objects_.SmallNumber(objects_.Attribute(thread, "_native_id"))) {
      threads_[*id] = thread;
    }
  }
}

}  // namespace pilotlight::python
