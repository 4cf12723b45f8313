#pragma once

// OpenTelemetry's thread context is a thread-local pointer that a tracer exports. Where it lies
// follows from how the binary itself reaches it, which these runtime symbols say.

#include <string_view>

namespace pilotlight::symbols {

inline constexpr std::string_view kThreadContext = "otel_thread_ctx_v1";
// In an executable: no address, but the offset from the thread pointer.
inline constexpr std::string_view kThreadContextOffset = "otel_thread_ctx_v1@tpoff";
// The addresses at which the loader puts that offset; a descriptor; or a module and an offset in
// it.
inline constexpr std::string_view kThreadContextSlot = "otel_thread_ctx_v1@gottpoff";
inline constexpr std::string_view kThreadContextDescriptor = "otel_thread_ctx_v1@tlsdesc";
inline constexpr std::string_view kThreadContextIndex = "otel_thread_ctx_v1@tlsgd";

}  // namespace pilotlight::symbols
