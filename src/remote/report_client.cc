#include "remote/report_client.h"

#include "remote/exchange.h"
#include "reports/export/report.h"
#include "reports/json.h"

namespace pilotlight {

Result<std::string> RunOnServer(const net::Client& server, const Parameters& parameters,
                                Report& report, std::stop_token cancel) {
  net::Request request{.path = RouteOf(report),
                       .headers = {{"accept-encoding", "gzip"}},
                       .cancel = std::move(cancel)};
  for (const auto& [name, value] : parameters) request.query.Add(name, value);
  ASSIGN_OR_RETURN(net::Response response, Exchange(server, request, "application/json"));
  auto* file = dynamic_cast<ExportReport*>(&report);
  if (file == nullptr) {
    RETURN_IF_ERROR(FromJson(response.body, report));
    return std::move(response.body);
  }
  const auto notes = response.headers.GetAll(kNoteHeader);
  file->result() = {std::move(response.body), {notes.begin(), notes.end()}};
  return "";
}

}  // namespace pilotlight
