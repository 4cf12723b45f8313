#include "profile/sink_socket.h"

#include <sys/socket.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>

#include "base/bytes.h"
#include "base/file.h"
#include "profile/batch_codec.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxRequestBytes = std::size_t{4} << 30;
constexpr std::size_t kMaxOutcomeBytes = 64 << 10;

// Unlike write, it raises no SIGPIPE.
bool SendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

// A frame is its length and its bytes.
std::optional<std::string> ReceiveFrame(int socket, std::size_t max_bytes) {
  std::array<char, sizeof(std::uint64_t)> header{};
  if (!ReadExactly(socket, header).value_or(false)) return std::nullopt;
  const auto size = std::bit_cast<std::uint64_t>(header);
  if (size > max_bytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (!ReadExactly(socket, bytes).value_or(false)) return std::nullopt;
  return bytes;
}

}  // namespace

Result<> EncodingSink::Write(const Batch& batch) {
  Hash128 id = batch.id;
  if (id == Hash128{}) arc4random_buf(&id, sizeof id);
  return Send(EncodeBatch(batch, id));
}

Result<> EncodingSink::AddNames(const Names& names) { return Send(EncodeNames(names)); }

Result<> Deliver(std::string_view message, Sink& sink) {
  if (IsEncodedNames(message)) {
    ASSIGN_OR_RETURN(const Names names, DecodeNames(message));
    return sink.AddNames(names);
  }
  ASSIGN_OR_RETURN(const Batch batch, DecodeBatch(message, kMaxRequestBytes));
  return sink.Write(batch);
}

bool SendRequest(int socket, std::string_view message) {
  ByteWriter header;
  header.Fixed<std::uint64_t>(message.size());
  return SendAll(socket, header.bytes()) && SendAll(socket, message);
}

bool SendOutcome(int socket, const Result<>& outcome) {
  ByteWriter out;
  if (!outcome) {
    out.Fixed(outcome.error().code);
    out.Fixed(outcome.error().system_error);
    out.Append(outcome.error().message.substr(0, kMaxOutcomeBytes / 2));
  }
  return SendRequest(socket, out.bytes());
}

std::optional<Result<>> ReceiveOutcome(int socket) {
  const auto frame = ReceiveFrame(socket, kMaxOutcomeBytes);
  if (!frame) return std::nullopt;
  if (frame->empty()) return Result<>();
  ByteReader in(*frame);
  const auto code = in.Fixed<ErrorCode>();
  const auto system_error = in.Fixed<int>();
  return Fail(Error{code, std::string(in.rest()), system_error});
}

void ServeRequests(int socket, const std::function<Result<>(std::string_view)>& handle) {
  while (const auto request = ReceiveFrame(socket, kMaxRequestBytes)) {
    if (!SendOutcome(socket, handle(*request))) return;
  }
}

}  // namespace pilotlight
