#include "runtimes/python/transports.h"

#include <array>

namespace pilotlight::python {
namespace {

// What libraries call the next layer down.
constexpr auto kInnerLayers = std::to_array<std::string_view>(
    {"_sock", "_socket", "_transport", "transport", "_ssl_protocol", "_protocol"});
constexpr int kMaxLayers = 5;

std::optional<int> OfSocket(Objects& objects, Object socket) {
  if (!objects.Derives(objects.TypeOf(socket), "_socket.socket")) return std::nullopt;
  return objects.memory().Read<int>(socket + 16);
}

// uvloop's objects are compiled, and their fields have no names. One that is a transport points to
// a handle of libuv, which points back; one for TLS points to the next layer.
std::optional<int> OfUvloop(Objects& objects, Object object, int layers) {
  constexpr std::size_t kKindWord = 2, kDescriptorWord = 23;  // In a uv_stream_t.
  constexpr std::uint32_t kPipe = 7, kTcp = 12;
  const Objects::Type& type = objects.TypeOf(object);
  const bool is_tls = type.name.contains("SSLProtocol");
  std::array<std::uint64_t, 48> fields{};
  objects.memory().ReadSome(object,
                            {reinterpret_cast<char*>(&fields),
                             std::min<std::size_t>(type.size, is_tls ? sizeof fields : 64)});
  for (const std::uint64_t field : std::span(fields).subspan(2)) {
    const auto handle =
        objects.memory().Read<std::array<std::uint64_t, kDescriptorWord + 1>>(field);
    if (field == 0 || !handle) continue;
    const auto kind = static_cast<std::uint32_t>((*handle)[kKindWord]);
    if (handle->front() == object && (kind == kTcp || kind == kPipe)) {
      return static_cast<int>(handle->back());
    }
    if (!is_tls || layers == 0) continue;
    // Downwards only: the protocol also points to the transport above it.
    const std::string& inner = objects.TypeAt((*handle)[1]).name;
    if (inner == "uvloop.loop.SSLProtocol" || inner == "uvloop.loop.TCPTransport") {
      return OfUvloop(objects, field, layers - 1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> TransportOf(Objects& objects, const LiveFrame& frame) {
  Object layer = objects.WithoutCell(frame.scope.arguments[0]);
  for (int count = 0; count < kMaxLayers; ++count) {
    Object inner = 0;
    for (const std::string_view name : kInnerLayers) {
      const Object value = objects.Attribute(layer, name);
      if (value == 0 || objects.TypeOf(value).name == "NoneType") continue;
      inner = value;
      break;
    }
    if (inner == 0) break;
    if (objects.TypeOf(inner).name.starts_with("uvloop.")) return OfUvloop(objects, inner, 2);
    if (const auto descriptor = OfSocket(objects, inner)) return descriptor;
    layer = inner;
  }
  return std::nullopt;
}

std::optional<int> SocketArgumentOf(Objects& objects, const LiveFrame& frame) {
  // psycopg 3 passes the descriptor itself.
  if (frame.file().ends_with("/psycopg/waiting.py")) {
    return objects.SmallNumber(objects.WithoutCell(frame.scope.arguments[1]));
  }
  for (const Object argument : frame.scope.arguments) {
    if (const auto descriptor = OfSocket(objects, objects.WithoutCell(argument))) return descriptor;
  }
  return std::nullopt;
}

}  // namespace pilotlight::python
