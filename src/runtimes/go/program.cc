#include "runtimes/go/program.h"

#include <algorithm>
#include <initializer_list>

#include "symbols/go/go_symbols.h"

namespace pilotlight::go {
namespace {

namespace go_symbols = symbols::go_symbols;

std::optional<std::uint64_t> OffsetOf(const Image& image, std::string_view field) {
  constexpr std::uint64_t kLargest = 1024;
  const auto found =
      image.runtime_symbols.find(std::string(go_symbols::kFieldPrefix).append(field));
  if (found == image.runtime_symbols.end() || found->second.address.value > kLargest) {
    return std::nullopt;
  }
  return found->second.address.value;
}

// Nothing unless the binary has them all.
template <class Fields>
std::optional<Fields> FieldsOf(
    const Image& image,
    std::initializer_list<std::pair<std::string_view, std::uint64_t Fields::*>> members) {
  constexpr std::uint64_t kLargestField = 24;
  Fields fields;
  for (const auto& [name, member] : members) {
    const std::optional<std::uint64_t> offset = OffsetOf(image, name);
    if (!offset) return std::nullopt;
    fields.*member = *offset;
    fields.size = std::max(fields.size, *offset + kLargestField);
  }
  return fields;
}

}  // namespace

Program Program::Of(const LoadedBinary& binary) {
  const Image& image = *binary.image;
  const auto table = image.runtime_symbols.find(go_symbols::kFunctions);
  if (table == image.runtime_symbols.end()) return {};
  const bool has_start_lines = binary.Find(go_symbols::kRelease) - binary.bias >= 20;
  using G = GoroutineFields;
  using Socket = SocketFields;
  return {.functions = {binary.Find(go_symbols::kFunctions), table->second.size,
                        binary.Find(go_symbols::kFunctionNames), binary.Find(go_symbols::kText),
                        has_start_lines ? 40U : 36U},
          .goroutines = binary.Find(go_symbols::kGoroutines),
          .heap_buckets = binary.Find(go_symbols::kHeapBuckets),
          .heap_rate = binary.Find(go_symbols::kHeapRate),
          .live_heap = binary.Find(go_symbols::kLiveHeap),
          .goroutine = FieldsOf<G>(image, {{"runtime.g.sched", &G::saved},
                                           {"runtime.g.syscallsp", &G::syscall_sp},
                                           {"runtime.g.syscallpc", &G::syscall_pc},
                                           {"runtime.g.atomicstatus", &G::status},
                                           {"runtime.g.goid", &G::id},
                                           {"runtime.g.waitsince", &G::wait_since},
                                           {"runtime.g.waitreason", &G::wait_reason},
                                           {"runtime.g.trackingSeq", &G::runs},
                                           {"runtime.g.startpc", &G::entry},
                                           {"runtime.g.labels", &G::labels}}),
          .socket = FieldsOf<Socket>(image, {{"net.netFD.family", &Socket::family},
                                             {"net.netFD.sotype", &Socket::type},
                                             {"net.netFD.isConnected", &Socket::is_dialed},
                                             {"net.netFD.raddr", &Socket::remote}}),
          .http_connection = OffsetOf(image, "http.persistConn.conn"),
          .http2_connection = OffsetOf(image, "http.http2ClientConn.tconn"),
          .x_http2_connection = OffsetOf(image, "http2.ClientConn.tconn")};
}

}  // namespace pilotlight::go
