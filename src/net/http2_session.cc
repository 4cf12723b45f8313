#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <map>

#include "net/connection.h"

namespace pilotlight::net {
namespace {

constexpr std::uint32_t kMaxStreams = 16;
constexpr std::int32_t kWindowBytes = 1 << 20;

std::string_view AsText(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

std::vector<nghttp2_nv> HeaderList(const Fields& fields) {
  const auto bytes = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> list;
  for (const auto& [name, value] : fields) {
    list.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return list;
}

// A request and its answer: one stream.
struct Call {
  Request request;
  std::size_t head_bytes = 0;
  std::optional<BodyLease> lease;
  bool received = false;
  std::optional<Response> response;
  std::size_t sent_bytes = 0;
};

// The requests of a connection arrive side by side, and are handled one after another.
class Session {
 public:
  explicit Session(Connection& connection) : connection_(connection), server_(connection.server()) {
    nghttp2_session_server_new(&session_, Callbacks(), this);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { nghttp2_session_del(session_); }

  void Run() {
    if (session_ == nullptr) return;
    const std::array<nghttp2_settings_entry, 2> settings{
        {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams},
         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
    while (Parse() && AnswerCalls() && !connection_.cancelled() && Receive()) {
    }
    nghttp2_session_terminate_session(session_, NGHTTP2_NO_ERROR);
    Flush();
  }

 private:
  static const nghttp2_session_callbacks* Callbacks();

  bool Receive() {
    if (nghttp2_session_want_read(session_) == 0) return false;
    const bool idle = calls_.empty();
    const Deadline deadline = idle ? Clock::now() + server_.limits.idle_timeout : deadline_.get();
    const std::size_t size = connection_.stream().Receive(deadline).value_or(0);
    if (idle) deadline_ = TransferDeadline(server_.limits);
    deadline_.Advance(size);
    return size > 0;
  }

  bool Parse() {
    const std::string_view input = connection_.stream().input();
    const ssize_t taken = nghttp2_session_mem_recv(
        session_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
    connection_.stream().Consume(input.size());
    return taken >= 0;
  }

  bool AnswerCalls() {
    const auto ready = [](const auto& entry) {
      return entry.second.received && !entry.second.response;
    };
    // Answers do not pile up for a client that takes none.
    const auto unsent = [](const auto& entry) {
      return entry.second.response && entry.second.sent_bytes < entry.second.response->body.size();
    };
    while (Flush()) {
      const auto next = std::ranges::find_if(calls_, ready);
      if (next == calls_.end() || std::ranges::any_of(calls_, unsent)) return true;
      Respond(next->first, next->second, connection_.Handle(std::move(next->second.request)));
      deadline_ = TransferDeadline(server_.limits);
    }
    return false;
  }

  bool Flush() {
    const std::uint8_t* bytes = nullptr;
    ssize_t size = 0;
    while ((size = nghttp2_session_mem_send(session_, &bytes)) > 0) {
      if (!connection_.Send(AsText(bytes, size))) return false;
      deadline_.Advance(size);
    }
    return size == 0;
  }

  void Respond(std::int32_t stream, Call& call, Response response) {
    if (call.request.method == "HEAD") response.body.clear();
    call.request = {};
    call.lease.reset();
    Fields head{{":status", std::to_string(response.status)}};
    for (const auto& [name, value] : response.headers) head.Add(name, value);
    const bool only_head = response.body.empty() && response.trailers.empty();
    call.response = std::move(response);
    const nghttp2_data_provider body{.source = {.ptr = &call}, .read_callback = ReadBody};
    const auto list = HeaderList(head);
    nghttp2_submit_response(session_, stream, list.data(), list.size(),
                            only_head ? nullptr : &body);
  }

  static ssize_t ReadBody(nghttp2_session* session, std::int32_t stream, std::uint8_t* buffer,
                          std::size_t room, std::uint32_t* flags, nghttp2_data_source* source,
                          void*) {
    Call& call = *static_cast<Call*>(source->ptr);
    const Response& response = *call.response;
    const auto size = response.body.copy(reinterpret_cast<char*>(buffer), room, call.sent_bytes);
    call.sent_bytes += size;
    if (call.sent_bytes == response.body.size()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (const auto list = HeaderList(response.trailers); !list.empty()) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(session, stream, list.data(), list.size());
      }
    }
    return static_cast<ssize_t>(size);
  }

  // The call on a stream, unless it has been answered.
  Call* OpenCall(std::int32_t stream) {
    const auto found = calls_.find(stream);
    return found == calls_.end() || found->second.response ? nullptr : &found->second;
  }

  int OnHeader(const nghttp2_frame& frame, std::string_view name, std::string_view value) {
    if (frame.hd.type != NGHTTP2_HEADERS || frame.headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    const auto [entry, added] = calls_.try_emplace(frame.hd.stream_id);
    Call& call = entry->second;
    if (added) call.request = connection_.NewRequest();
    // The limit is on the heads of all open calls together, as they are held in memory.
    const std::size_t fields = 1 + (name == ":path" ? std::ranges::count(value, '&') : 0);
    call.head_bytes += fields * sizeof(Fields::Field) + name.size() + value.size();
    std::size_t held = 0;
    for (const auto& [stream, open] : calls_) held += open.head_bytes;
    if (held > server_.limits.head_bytes) return NGHTTP2_ERR_CALLBACK_FAILURE;
    if (name == ":method") {
      call.request.method = value;
    } else if (name == ":path") {
      ParseTarget(value, call.request.path, call.request.query);
    } else {
      call.request.headers.Add(name == ":authority" ? "host" : name, value);
    }
    return 0;
  }

  void OnData(std::int32_t stream, std::string_view bytes) {
    Call* call = OpenCall(stream);
    if (call == nullptr) return;
    if (!call->lease) call->lease.emplace(server_, call->request);
    if (const auto room = call->lease->GrowTo(call->request.body.size() + bytes.size()); !room) {
      std::string().swap(call->request.body);
      return Respond(stream, *call, server_.service->Refuse(call->request, room.error()));
    }
    call->request.body += bytes;
  }

  void OnFrame(const nghttp2_frame& frame) {
    Call* call = OpenCall(frame.hd.stream_id);
    const bool headers = frame.hd.type == NGHTTP2_HEADERS;
    if (call == nullptr || (!headers && frame.hd.type != NGHTTP2_DATA)) return;
    call->received = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (!headers || frame.headers.cat != NGHTTP2_HCAT_REQUEST) return;
    if (auto early = server_.service->CheckHead(call->request)) {
      Respond(frame.hd.stream_id, *call, *std::move(early));
    }
  }

  Connection& connection_;
  ServerContext& server_;
  TransferDeadline deadline_{server_.limits};
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, Call> calls_;
};

const nghttp2_session_callbacks* Session::Callbacks() {
  static const nghttp2_session_callbacks* const shared = [] {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(
        callbacks, [](auto*, auto* frame, auto* name, auto name_size, auto* value, auto value_size,
                      auto, void* self) {
          return static_cast<Session*>(self)->OnHeader(*frame, AsText(name, name_size),
                                                       AsText(value, value_size));
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        callbacks, [](auto*, auto, auto stream, auto* bytes, auto size, void* self) {
          static_cast<Session*>(self)->OnData(stream, AsText(bytes, size));
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        callbacks, [](auto*, auto* frame, void* self) {
          static_cast<Session*>(self)->OnFrame(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        callbacks, [](auto*, auto stream, auto, void* self) {
          static_cast<Session*>(self)->calls_.erase(stream);
          return 0;
        });
    return callbacks;
  }();
  return shared;
}

}  // namespace

void ServeHttp2(Connection& connection) { Session(connection).Run(); }

}  // namespace pilotlight::net
