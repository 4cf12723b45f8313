#include "server/api/routes.h"

#include "base/text.h"
#include "remote/report_client.h"
#include "reports/annotate/report.h"
#include "reports/annotate/source_text.h"
#include "reports/export/report.h"
#include "reports/json.h"
#include "reports/registry.h"
#include "server/mcp/protocol.h"

namespace pilotlight {
namespace {

net::Response ResponseOf(Report& report) {
  auto* file = dynamic_cast<ExportReport*>(&report);
  if (file == nullptr) return net::Response::Json(ToJson(report));
  net::Response response =
      net::Response::Of(file->format()->media_type, std::move(file->result().bytes));
  std::string_view endings = file->format()->endings;
  // A browser must save it, and not show other people's names as a page of this server.
  response.headers.Set("content-disposition",
                       fmt::format("attachment; filename=\"profile{}\"", TakeUntil(endings, ' ')));
  for (const std::string& note : report.notes()) response.headers.Add(kNoteHeader, Printable(note));
  return response;
}

struct Api {
  std::shared_ptr<Queries> queries;
  ApiOptions options;

  Result<TitledSource> Find(const std::string& file) {
    if (!file.empty()) return options.files->Find(file);
    // The server's source outlives every request, so this pointer owns nothing.
    return TitledSource{options.title, {std::shared_ptr<void>(), &queries->source()}};
  }

  Result<> Run(Report& report, const QueryContext& query) {
    ReportContext context(std::bind_front(&Api::Find, this), query, options.source_root,
                          options.findings ? &options.findings->log() : nullptr);
    return report.Run(context);
  }

  Result<net::Response> Answer(const ReportEntry& entry, const net::Request& request) {
    return queries->Run(request.cancel, [&](const QueryContext& query) -> Result<net::Response> {
      const std::unique_ptr<Report> report = entry.make();
      RETURN_IF_ERROR(report->Set(Parameters::Of(request.query)));
      RETURN_IF_ERROR(Run(*report, query));
      return ResponseOf(*report);
    });
  }

  net::Response AnswerMcp(const net::Request& request) {
    return queries->Run(request.cancel, [&](const QueryContext& query) {
      std::optional<std::string> reply = mcp::Reply(
          request.body, [&](Report& report, const Parameters&) { return Run(report, query); });
      return reply ? net::Response::Json(*std::move(reply)) : net::Response{.status = 202};
    });
  }
};

// Source code is read on this machine, wherever the samples are.
Result<net::Response> AnnotateHere(const net::Client& server, const net::Request& request,
                                   const std::string& source_root) {
  AnnotateReport report;
  Parameters parameters = Parameters::Of(request.query);
  parameters.AddDefaults(report.CommandDefaults(/*json=*/true));
  RETURN_IF_ERROR(RunOnServer(server, parameters, report, request.cancel));
  RETURN_IF_ERROR(AddSourceText(report.result(), source_root));
  return ResponseOf(report);
}

}  // namespace

void AddApiRoutes(Router& router, const std::shared_ptr<Queries>& queries, ApiOptions options) {
  const auto api = std::make_shared<Api>(queries, std::move(options));
  for (const ReportEntry& entry : Registry()) {
    router.Get(RouteOf(*entry.make()), Access::kRead,
               [api, &entry](const net::Request& request) { return api->Answer(entry, request); });
  }
  router.Post("/api/v1/files", Access::kRead,
              [api](const net::Request& request) { return api->options.files->Open(request); });
  router.Post("/mcp", Access::kRead,
              [api](const net::Request& request) { return api->AnswerMcp(request); });
}

void ForwardQueries(Router& router, const net::Client& server, std::string source_root) {
  router.ReplaceQueries([&server, root = std::move(source_root)](
                            const net::Request& request) -> Result<net::Response> {
    if (!root.empty() && request.path == RouteOf(AnnotateReport()))
      return AnnotateHere(server, request, root);
    net::Request onward{request.method == "HEAD" ? "GET" : request.method,
                        request.path,
                        request.query,
                        {},
                        request.body,
                        {},
                        request.cancel};
    if (const std::string type = net::MediaType(request.headers); !type.empty())
      onward.headers.Add("content-type", type);
    ASSIGN_OR_RETURN(net::Response answer, server.Send(onward));
    net::Response response = net::Response::Of(answer.headers.Get("content-type"),
                                               std::move(answer.body), answer.status);
    for (const auto& [name, value] : answer.headers) {
      if (name == "content-disposition" || name == kNoteHeader) response.headers.Add(name, value);
    }
    return response;
  });
}

}  // namespace pilotlight
