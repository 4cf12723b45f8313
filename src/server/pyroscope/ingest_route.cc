#include <google/protobuf/struct.pb.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "net/multipart.h"
#include "profile/labels.h"
#include "server/ingest/pushed.h"
#include "server/proto/rpc.h"
#include "server/pyroscope/parameters.h"
#include "server/pyroscope/pushed_types.h"
#include "server/pyroscope/routes.h"

namespace pilotlight::pyroscope {
namespace {

// What a request says about its body.
struct Upload {
  InputFormat format = InputFormat::kFolded;
  bool is_form = false;
  std::string service;
  std::string_view type_ending;  // Of a text format.
  LabelMap labels;
  Time from;
  std::optional<Duration> span;
  Duration tick{};
};

Result<InputFormat> FormatOf(const net::Request& request, bool is_form) {
  const std::string_view format = request.query.Get("format");
  if (format == "trie" || format == "tree" ||
      net::MediaType(request.headers).starts_with("binary/octet-stream+")) {
    return Fail(
        ErrorCode::kBadData,
        "Pyroscope's old trie and tree formats are not supported; send pprof or folded text");
  }
  if (format == "jfr") return InputFormat::kJfr;
  if (format == "pprof" || is_form) return InputFormat::kPprof;
  if (format == "speedscope") return InputFormat::kSpeedscope;
  return format == "lines" ? InputFormat::kLines : InputFormat::kFolded;
}

Result<> ReadTimes(const net::Fields& parameters, Upload& upload) {
  const Time now = Now();
  const std::string_view from = parameters.Get("from");
  ASSIGN_OR_RETURN(upload.from, ParseTime(from.empty() ? "now" : from, now));
  if (const std::string_view until = parameters.Get("until"); !until.empty()) {
    ASSIGN_OR_RETURN(const Time end, ParseTime(until, now));
    if (end > upload.from) upload.span = end - upload.from;
  }
  const auto rate = ParseNumber<std::int32_t>(parameters.Get("sampleRate")).value_or(0);
  upload.tick = std::max(Duration(1s) / (rate > 0 ? rate : 100), 1ns);
  return {};
}

Result<Upload> DescribeUpload(const net::Request& request) {
  Upload upload{.is_form = net::MediaType(request.headers) == "multipart/form-data"};
  ASSIGN_OR_RETURN(AppName app, AppName::Parse(request.query.Get("name")));
  ASSIGN_OR_RETURN(upload.format, FormatOf(request, upload.is_form));
  RETURN_IF_ERROR(ReadTimes(request.query, upload));
  if (upload.format != InputFormat::kPprof && upload.format != InputFormat::kJfr) {
    upload.type_ending = TakeTypeEnding(app.name);
  }
  upload.labels = std::move(app.labels);
  upload.labels.emplace("pyroscope_spy", request.query.Get("spyName"));
  std::string& service = upload.labels[std::string(labels::kService)];
  if (service.empty()) service = app.name;
  if (service != app.name && !upload.type_ending.empty())
    upload.labels.emplace("app_name", app.name);
  upload.service = service;
  return upload;
}

// {"delay": {"display-name": "block_duration", ...}, ...}
Result<DisplayNames> ReadDisplayNames(const Batch& batch, std::string_view config) {
  DisplayNames names;
  if (config.empty()) return names;
  google::protobuf::Struct entries;
  if (const auto parsed = proto::ParseJson(config, entries); !parsed) {
    return Fail(ErrorCode::kBadData, "sample_type_config: {}", parsed.error().message);
  }
  for (const ProfileType& type : batch.types) {
    auto& entry = *(*entries.mutable_fields())[type.name].mutable_struct_value()->mutable_fields();
    const std::string& shown = entry["display-name"].string_value();
    names[type.name] = shown.empty() ? type.name : shown;
  }
  return names;
}

Result<Imported> ReadUpload(const Upload& upload, net::FormParts parts, const ReadLimits& limits) {
  if (!parts["prev_profile"].empty()) {
    return Fail(ErrorCode::kBadData, "cumulative uploads are not supported; update the Go SDK");
  }
  const std::string_view content = parts[parts.contains("jfr") ? "jfr" : "profile"];
  if (Trim(content).empty()) return Imported();

  ReadOptions options = PushOptions(limits, upload.labels);
  options.format = upload.format;
  options.time = upload.from;
  options.span = upload.span.value_or(options.span);
  if (!upload.type_ending.empty()) options.time_is = ReadOptions::TimeIs::kStart;
  options.jfr_tick = upload.tick;
  options.jfr_labels = parts["labels"];
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(content, options));
  if (imported.batch.types.empty()) return imported;

  if (upload.format == InputFormat::kPprof) {
    ASSIGN_OR_RETURN(const auto names,
                     ReadDisplayNames(imported.batch, parts["sample_type_config"]));
    AdoptPprofTypes(imported, GuessName(imported.batch, names));
  } else if (upload.format == InputFormat::kJfr) {
    AdoptJfrTypes(imported.batch);
  } else {
    RETURN_IF_ERROR(AdoptTextType(imported.batch, upload.type_ending, upload.tick));
  }
  AddOwnLabels(imported.batch);
  return imported;
}

Result<net::Response> Ingest(Intake& intake, const net::Request& request) {
  ASSIGN_OR_RETURN(const Upload upload, DescribeUpload(request));
  std::string warnings;
  const auto read = [&](std::string_view body, const ReadLimits& limits) -> Result<Batch> {
    net::FormParts parts{{"profile", body}};
    if (upload.is_form) {
      ASSIGN_OR_RETURN(parts, net::ParseMultipart(request.headers.Get("content-type"), body));
    }
    ASSIGN_OR_RETURN(Imported imported, ReadUpload(upload, std::move(parts), limits));
    warnings = TellWarnings(imported.report, upload.service);
    return std::move(imported.batch);
  };
  RETURN_IF_ERROR(intake.Take(request, read));
  if (warnings.empty()) return net::Response();
  return net::Response::Json(
      JsonWriter().BeginObject().Field("warning", warnings).EndObject().Take());
}

}  // namespace

void AddIngestRoutes(Router& router, const std::shared_ptr<Intake>& intake) {
  for (const std::string_view path : {"/ingest", "/pyroscope/ingest"}) {
    router.Post(path, Access::kWrite,
                [intake](const net::Request& request) { return Ingest(*intake, request); });
  }
}

}  // namespace pilotlight::pyroscope
