#include "capture/sampling/bpf/waits/socket_reader.h"

namespace pilotlight {

SocketReader::SocketReader(BpfObject* object) : object_(object) {
  if (object == nullptr || !object->IsLoaded("read_sockets")) return;
  if (const auto query = object->Share<SocketQuery>("socket_query")) query_ = query->data();
  subjects_.emplace(*object);
}

std::string SocketReader::PeerOf(int pid, int descriptor) {
  if (descriptor < 0) return {};
  const std::vector<SocketRecord> records = Read(pid, descriptor);
  return records.empty() ? "" : PeerOf(records.front());
}

std::vector<SocketRecord> SocketReader::AwaitingReplies(int pid) { return Read(pid, -1); }

std::vector<SocketRecord> SocketReader::Read(int pid, int descriptor) {
  std::vector<SocketRecord> records;
  if (query_ == nullptr) return records;
  if (!iterator_ || query_->pid != static_cast<__u32>(pid)) {
    iterator_ = object_->AttachToThread("read_sockets", pid).value_or(nullptr);
    if (!iterator_) return records;
  }
  *query_ = {static_cast<__u32>(pid), descriptor, random_()};
  SocketRecord record{};
  RunIterator(iterator_, {reinterpret_cast<char*>(&record), sizeof record},
              [&] { records.push_back(record); });
  return records;
}

}  // namespace pilotlight
