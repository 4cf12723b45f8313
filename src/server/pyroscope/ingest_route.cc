#include "base/bytes.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "formats/json/json.h"
#include "net/multipart.h"
#include "profile/labels.h"
#include "server/ingest/push.h"
#include "server/pyroscope/parameters.h"
#include "server/pyroscope/pushed_types.h"
#include "server/pyroscope/routes.h"

namespace pilotlight::pyroscope {
namespace {

// What a request says about its body.
struct Upload {
  InputFormat format = InputFormat::kFolded;
  bool is_form = false;
  std::string_view type_ending;  // Of a text format.
  LabelMap labels;
  Time from;
  bool is_dated = false;  // `from` does not depend on when the request arrives.
  std::optional<Duration> span;
  Duration tick{};
  bool is_average = false;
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
  upload.is_dated = !from.empty() && !from.contains("now");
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
  upload.is_average = request.query.Get("aggregationType") == "average";
  return upload;
}

// {"delay": {"display-name": "block_duration", "aggregation": "sum"}, ...}
Result<TypeConfigs> ReadTypeConfigs(std::string_view text, const ReadOptions& options) {
  TypeConfigs configs;
  if (text.empty()) return configs;
  Importer within_limits(options);
  const Result<JsonDocument> document = JsonDocument::Parse(text, within_limits);
  if (!document) return Fail(document.error().While("sample_type_config"));
  for (const auto& [type, config] : document->root().Members()) {
    if (configs.size() > options.limits.types) break;
    configs[std::string(type)] = {std::string(config["display-name"].Text()),
                                  config["aggregation"].Text() == "average"};
  }
  return configs;
}

void MarkGauges(Batch& batch, const TypeConfigs& configs, bool all_are_averages) {
  for (ProfileType& type : batch.types) {
    const auto config = configs.find(type.name);
    if (config == configs.end() ? all_are_averages : config->second.is_average) {
      type.aggregation = Aggregation::kGauge;
    }
  }
}

// Not of the whole body: a client that retries may draw another boundary for its form.
Hash128 HashUpload(const net::Request& request, const net::FormParts& parts) {
  ByteWriter all;
  for (const auto& [name, value] : request.query) {
    all.String(name);
    all.String(value);
  }
  for (const auto& [name, content] : parts) all.Fixed(Hash128::Of(content));
  return Hash128::Of(all.bytes());
}

Result<Push> ReadUpload(const net::Request& request, const Upload& upload, std::string_view body,
                        const ReadLimits& limits) {
  net::FormParts parts{{"profile", body}};
  if (upload.is_form) {
    ASSIGN_OR_RETURN(parts, net::ParseMultipart(request.headers.Get("content-type"), body));
  }
  const Hash128 hash = HashUpload(request, parts);
  if (!parts.empty() && !parts.contains("jfr") && !parts.contains("profile")) {
    return Fail(ErrorCode::kBadData, "the form has no part 'profile' or 'jfr'; rename '{}'",
                parts.begin()->first);
  }
  if (!parts["prev_profile"].empty()) {
    return Fail(ErrorCode::kBadData, "cumulative uploads are not supported; update the Go SDK");
  }
  Push push;
  const std::string_view content = parts[parts.contains("jfr") ? "jfr" : "profile"];
  if (Trim(content).empty()) return push;

  ReadOptions options = PushOptions(limits, upload.labels);
  options.format = upload.format;
  options.time = upload.from;
  options.span = upload.span.value_or(options.span);
  const bool is_text = !upload.type_ending.empty();
  if (is_text) options.time_is = ReadOptions::TimeIs::kStart;
  options.jfr_tick = upload.tick;
  options.jfr_labels = parts["labels"];
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(content, options));
  imported.parts.front().has_duration |= upload.span.has_value();

  Batch& batch = imported.batch;
  if (upload.format == InputFormat::kPprof) {
    ASSIGN_OR_RETURN(const auto configs, ReadTypeConfigs(parts["sample_type_config"], options));
    MarkGauges(batch, configs, upload.is_average && batch.types.size() == 1);
    AdoptPprofTypes(imported, GuessName(batch, configs));
  } else if (upload.format == InputFormat::kJfr) {
    AdoptJfrTypes(batch);
  } else if (!batch.types.empty()) {
    RETURN_IF_ERROR(AdoptTextType(batch, upload.type_ending, upload.tick));
  }
  const bool is_dated = upload.is_dated || (imported.report.has_own_time && !is_text);
  RETURN_IF_ERROR(push.Add(std::move(imported), hash, is_dated, limits));
  return push;
}

Result<net::Response> Ingest(Ingester& ingester, const net::Request& request) {
  ASSIGN_OR_RETURN(const Upload upload, DescribeUpload(request));
  const auto read = [&](std::string_view body, const ReadLimits& limits) {
    return ReadUpload(request, upload, body, limits);
  };
  ASSIGN_OR_RETURN(const PushOutcome outcome, ingester.IngestPush(request, read));
  if (outcome.warning.empty()) return net::Response();
  return net::Response::Json(
      JsonWriter().BeginObject().Field("warning", outcome.warning).EndObject().Take());
}

}  // namespace

void AddIngestRoutes(Router& router, const std::shared_ptr<Ingester>& ingester) {
  for (const std::string_view path : {"/ingest", "/pyroscope/ingest"}) {
    router.Post(path, Access::kWrite,
                [ingester](const net::Request& request) { return Ingest(*ingester, request); });
  }
}

}  // namespace pilotlight::pyroscope
