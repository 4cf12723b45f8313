#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace pilotlight {

// What a caller can do about an error. It picks the exit status and the HTTP status.
enum class ErrorCode {
  kFailed,
  kUsage,    // The request itself is wrong: a flag, a selector, a time.
  kBadData,  // A file or message is malformed.
  kNotFound,
  kDenied,
  kTooLarge,     // A stated limit was passed.
  kUnavailable,  // May work later: a full disk, a server that is away.
  kCancelled,
  kDamaged,  // What we stored is corrupt. Unlike kBadData, never the fault of a request.
};

struct [[nodiscard]] Error {
  ErrorCode code = ErrorCode::kFailed;
  std::string message;   // One line for people: the cause, then "; " and the remedy.
  int system_error = 0;  // The errno behind it, if any.

  // "opening segment 42: reading index: checksum mismatch"
  Error While(std::string_view action) const;
  // "...: permission denied; run as root"
  Error Advise(std::string_view remedy) const;
};

template <class T = void>
using Result = std::expected<T, Error>;

namespace internal {
std::unexpected<Error> Fail(ErrorCode code, fmt::string_view format, fmt::format_args args);
std::unexpected<Error> FailErrno(int number, fmt::string_view format, fmt::format_args args);
}  // namespace internal

template <class... Args>
std::unexpected<Error> Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return internal::Fail(code, format, fmt::make_format_args(args...));
}

template <class... Args>
std::unexpected<Error> Fail(fmt::format_string<Args...> format, Args&&... args) {
  return internal::Fail(ErrorCode::kFailed, format, fmt::make_format_args(args...));
}

inline std::unexpected<Error> Fail(Error error) { return std::unexpected(std::move(error)); }

// FailErrno(errno, "cannot open {}", path) gives "cannot open x: No such file or directory".
template <class... Args>
std::unexpected<Error> FailErrno(int number, fmt::format_string<Args...> format, Args&&... args) {
  return internal::FailErrno(number, format, fmt::make_format_args(args...));
}

}  // namespace pilotlight

// Returns the error of a failed Result from the enclosing function.
#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (auto&& checked_result = (expression); !checked_result) [[unlikely]] \
      return std::unexpected(std::move(checked_result).error());            \
  } while (false)

// ASSIGN_OR_RETURN(auto file, Open(path));
#define ASSIGN_OR_RETURN(target, ...) \
  PILOTLIGHT_ASSIGN_OR_RETURN(PILOTLIGHT_JOIN(result_, __COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define PILOTLIGHT_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  if (!result) [[unlikely]]                              \
    return std::unexpected(std::move(result).error());   \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define PILOTLIGHT_JOIN(a, b) PILOTLIGHT_JOIN_EXPANDED(a, b)
#define PILOTLIGHT_JOIN_EXPANDED(a, b) a##b
