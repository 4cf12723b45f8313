#include "server/proto/rpc.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "base/text.h"
#include "net/grpc.h"
#include "server/proto/otlp.pb.h"

namespace pilotlight::proto {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// A field of two bytes costs dozens once parsed, so fields are counted first.
constexpr std::size_t kMaxFields = 1'000'000;

// The library would also log what it returns as errors.
void SilenceLibrary() {
  [[maybe_unused]] static const auto replaced = google::protobuf::SetLogHandler(nullptr);
}

Result<> CheckFieldCount(std::size_t count) {
  if (count <= kMaxFields) return {};
  return Fail(ErrorCode::kTooLarge, "the message is past the limit of {} fields",
              FormatCount(kMaxFields));
}

// No request refers to its own type, which bounds the recursion. Throws as protozero does.
std::size_t CountFields(const Descriptor& type, protozero::pbf_reader reader) {
  std::size_t count = 0;
  for (; count <= kMaxFields && reader.next(); ++count) {
    const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(reader.tag()));
    if (field != nullptr && field->message_type() != nullptr &&
        reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      count += CountFields(*field->message_type(), reader.get_message());
    } else {
      reader.skip();
    }
  }
  return count;
}

void RepairStrings(Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool many = field->is_repeated();
    const int size = many ? access.FieldSize(message, field) : 0;
    if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      if (!many) RepairStrings(*access.MutableMessage(&message, field));
      for (int i = 0; i < size; ++i) {
        RepairStrings(*access.MutableRepeatedMessage(&message, field, i));
      }
    } else if (field->type() == FieldDescriptor::TYPE_STRING) {
      if (!many) access.SetString(&message, field, RepairUtf8(access.GetString(message, field)));
      for (int i = 0; i < size; ++i) {
        access.SetRepeatedString(&message, field, i,
                                 RepairUtf8(access.GetRepeatedString(message, field, i)));
      }
    }
  }
}

bool IsProtobuf(std::string_view type) {
  return type == "application/proto" || type == "application/protobuf" ||
         type == "application/x-protobuf";
}

// Neither protocol has a status for bad data apart from that for a bad request.
int HttpStatus(net::Status status) {
  return status.http == net::Status::Of(ErrorCode::kBadData).http ? 400 : status.http;
}

}  // namespace

Result<> ParseBinary(std::string_view bytes, Message& message) {
  SilenceLibrary();
  try {
    const protozero::pbf_reader reader(bytes.data(), bytes.size());
    RETURN_IF_ERROR(CheckFieldCount(CountFields(*message.GetDescriptor(), reader)));
  } catch (const protozero::exception& problem) {
    return Fail(ErrorCode::kUsage, "the message is not valid protobuf: {}", problem.what());
  }
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  return Fail(ErrorCode::kUsage, "the message is not valid protobuf");
}

Result<> ParseJson(std::string_view text, Message& message) {
  SilenceLibrary();
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  RETURN_IF_ERROR(CheckFieldCount(std::ranges::count_if(text, starts_value)));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status = JsonStringToMessage({text.data(), text.size()}, &message, options);
  if (status.ok()) return {};
  const std::string problem = status.message().ToString();  // Its later lines quote the text.
  return Fail(ErrorCode::kUsage, "the message is not a valid JSON object of its type: {}",
              Trim(std::string_view(problem).substr(0, std::min(problem.find('\n'), 200UZ))));
}

bool IsJsonCall(const net::Request& request) {
  return net::MediaType(request.headers) == "application/json";
}

Result<> CheckCallType(const net::Request& request) {
  const std::string type = net::MediaType(request.headers);
  if (IsProtobuf(type) || IsJsonCall(request) || net::IsGrpc(request)) return {};
  return Fail(ErrorCode::kUsage,
              "the Content-Type '{}' is not supported; use application/json or application/proto",
              type);
}

Result<> ReadCall(const net::Request& request, std::string_view body, Message& message) {
  RETURN_IF_ERROR(CheckCallType(request));
  const bool json = IsJsonCall(request) && !body.empty();
  return json ? ParseJson(body, message) : ParseBinary(body, message);
}

Result<net::Response> AnswerCall(const net::Request& request, Message&& answer) {
  RepairStrings(answer);
  if (net::IsGrpc(request)) return net::GrpcResponse(answer.SerializeAsString());
  if (!IsJsonCall(request)) {
    const std::string type = net::MediaType(request.headers);
    return net::Response::Of(IsProtobuf(type) ? type : "application/x-protobuf",
                             answer.SerializeAsString());
  }
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(answer, &json);
  if (!status.ok()) return Fail("cannot write the answer as JSON: {}", status.ToString());
  return net::Response::Json(std::move(json));
}

Result<net::Response> OtlpAnswer(const net::Request& request, std::string_view warnings,
                                 std::int64_t rejected_profiles) {
  otlp::ExportResponse answer;
  if (!warnings.empty()) answer.mutable_partial_success()->set_error_message(std::string(warnings));
  if (rejected_profiles != 0) {
    answer.mutable_partial_success()->set_rejected_profiles(rejected_profiles);
  }
  return AnswerCall(request, std::move(answer));
}

net::Response ConnectError(const net::Request&, net::Status status, std::string_view message) {
  status.http = HttpStatus(status);
  return net::ErrorResponse(status, message);
}

net::Response OtlpError(const net::Request& request, net::Status status, std::string_view message) {
  otlp::Status answer;
  answer.set_code(status.grpc);
  answer.set_message(std::string(message));
  net::Response response = AnswerCall(request, std::move(answer)).value_or(net::Response{});
  response.status = HttpStatus(status);
  return response;
}

}  // namespace pilotlight::proto
