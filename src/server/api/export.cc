#include "base/text.h"
#include "formats/write.h"
#include "server/api/api.h"
#include "server/api/html_report.h"

namespace pilotlight::api {

Answer ExportRoute(const Call& call) {
  ASSIGN_OR_RETURN(const std::string name, call.Required("format"));
  const Result<const OutputFormat*> named = AllOutputFormats().Named(name);
  if (!named) return Fail(named.error().While("format"));
  const OutputFormat* format = *named;
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  const std::string title =
      subject.origin.title.empty() ? call.Text("where") : subject.origin.title;
  ASSIGN_OR_RETURN(Exported exported, Export(subject.source(), subject.selection, *format,
                                             {title.empty() ? "All services" : title}));

  net::Response response = net::Response::Of(format->media_type, std::move(exported.bytes));
  std::string_view endings = format->endings;
  // A browser must save it, and not show other people's names as a page of this server.
  response.headers.Set("content-disposition",
                       fmt::format("attachment; filename=\"profile{}\"", TakeUntil(endings, ' ')));
  return response;
}

}  // namespace pilotlight::api
