#pragma once

#include <cstdint>
#include <optional>

#include "runtimes/runtime.h"

namespace pilotlight::go {

// Where one Go program has what is polled. An address is zero where the binary did not tell.
struct Program {
  struct FunctionTable {
    std::uint64_t entries = 0;
    std::uint64_t count = 0;
    std::uint64_t names = 0;
    std::uint64_t text = 0;
    std::uint64_t kind_offset = 0;  // Of funcID, in the details of a function.
  };
  // Offsets in the runtime's g, which begins with the bounds of its stack.
  struct GoroutineFields {
    std::uint64_t saved = 0;  // Its stack pointer, its program counter, and the g itself.
    std::uint64_t syscall_sp = 0;
    std::uint64_t syscall_pc = 0;
    std::uint64_t status = 0;
    std::uint64_t id = 0;
    std::uint64_t wait_since = 0;
    std::uint64_t wait_reason = 0;
    std::uint64_t runs = 0;  // A byte that counts how often it has stopped running.
    std::uint64_t entry = 0;
    std::uint64_t labels = 0;
    std::uint64_t size = 0;  // Of the part that holds all these.
  };
  // Offsets in net.netFD.
  struct SocketFields {
    std::uint64_t family = 0;
    std::uint64_t type = 0;
    std::uint64_t is_dialed = 0;
    std::uint64_t remote = 0;
    std::uint64_t size = 0;
  };

  static Program Of(const LoadedBinary& binary);

  FunctionTable functions;
  std::uint64_t goroutines = 0;
  std::uint64_t heap_buckets = 0;
  std::uint64_t heap_rate = 0;
  std::uint64_t live_heap = 0;
  std::optional<GoroutineFields> goroutine;
  std::optional<SocketFields> socket;
  // The offset of the net.Conn in each kind of an HTTP client's connection.
  std::optional<std::uint64_t> http_connection;
  std::optional<std::uint64_t> http2_connection;
  std::optional<std::uint64_t> x_http2_connection;
};

// Zero if it lies outside `bytes`.
template <class T = std::uint64_t>
T FieldAt(std::string_view bytes, std::uint64_t offset) {
  T value{};
  if (offset < bytes.size() && bytes.size() - offset >= sizeof value) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

}  // namespace pilotlight::go
