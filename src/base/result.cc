#include "base/result.h"

#include <cerrno>
#include <system_error>

namespace pilotlight {
namespace {

ErrorCode CodeOfErrno(int number) {
  switch (number) {
    case ENOENT:
    case ESRCH:
      return ErrorCode::kNotFound;
    case EACCES:
    case EPERM:
      return ErrorCode::kDenied;
    case ENOSPC:
    case EDQUOT:
    case EAGAIN:
    case ECONNREFUSED:
    case ETIMEDOUT:
      return ErrorCode::kUnavailable;
    default:
      return ErrorCode::kFailed;
  }
}

}  // namespace

Error Error::While(std::string_view action) const {
  return {code, fmt::format("{}: {}", action, message), system_error};
}

Error Error::Advise(std::string_view remedy) const {
  return {code, fmt::format("{}; {}", message, remedy), system_error};
}

std::unexpected<Error> internal::Fail(ErrorCode code, fmt::string_view format,
                                      fmt::format_args args) {
  return std::unexpected(Error{code, fmt::vformat(format, args)});
}

std::unexpected<Error> internal::FailErrno(int number, fmt::string_view format,
                                           fmt::format_args args) {
  const Error cause{CodeOfErrno(number), std::generic_category().message(number), number};
  return std::unexpected(cause.While(fmt::vformat(format, args)));
}

}  // namespace pilotlight
