#include "net/status.h"

#include "base/json_writer.h"

namespace pilotlight::net {

Status Status::Of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kUsage:
      return {400, 3, "invalid_argument"};
    case ErrorCode::kBadData:
      return {422, 3, "invalid_argument"};
    case ErrorCode::kNotFound:
      return {404, 5, "not_found"};
    case ErrorCode::kDenied:
      return {403, 7, "permission_denied"};
    case ErrorCode::kTooLarge:
      return {413, 8, "resource_exhausted"};
    case ErrorCode::kUnavailable:
      return {503, 14, "unavailable"};
    case ErrorCode::kCancelled:
      return {499, 1, "canceled"};
    case ErrorCode::kFailed:
    case ErrorCode::kDamaged:
      break;
  }
  return {500, 13, "internal"};
}

Response ErrorResponse(Status status, std::string_view message) {
  JsonWriter json;
  json.BeginObject().Field("code", status.name).Field("message", message).EndObject();
  return Response::Json(json.Take(), status.http);
}

ErrorCode ErrorCodeOf(int http_status) {
  switch (http_status) {
    case 400:
      return ErrorCode::kUsage;
    case 422:
      return ErrorCode::kBadData;
    case 404:
      return ErrorCode::kNotFound;
    case 401:
    case 403:
      return ErrorCode::kDenied;
    case 413:
      return ErrorCode::kTooLarge;
    case 408:
    case 429:
    case 499:
    case 502:
    case 503:
    case 504:
      return ErrorCode::kUnavailable;
    default:
      return ErrorCode::kFailed;
  }
}

}  // namespace pilotlight::net
