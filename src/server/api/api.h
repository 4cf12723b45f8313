#pragma once

// What the routes under /api/v1/ share, and the routes themselves.

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/grouping.h"
#include "analysis/selection.h"
#include "analysis/stack_table.h"
#include "net/message.h"
#include "server/api/recent.h"
#include "server/api/routes.h"

namespace pilotlight::api {

// The server's own source, or a file that was opened through it.
struct Origin {
  std::string title;
  std::shared_ptr<Source> source;
};

// The first request for a table reads it, while the others wait.
struct SharedTable {
  std::mutex mutex;
  std::shared_ptr<const StackTable> table;
};

struct Context {
  Source& source;
  ApiOptions options;
  Recent<Origin> files{std::size_t{512} << 20, 1h};
  Recent<SharedTable> tables{std::size_t{64} << 20, 2min};
};

// The samples that a request is about.
struct Subject {
  Origin origin;
  Selection selection;

  Source& source() const { return *origin.source; }
};

// One request. A parameter that does not parse is a kUsage error that names it.
struct Call {
  Context& context;
  const net::Request& request;

  std::string Text(std::string_view name) const { return std::string(request.query.Get(name)); }
  Result<bool> Flag(std::string_view name) const;
  Result<std::size_t> Count(std::string_view name, std::size_t absent = 0) const;
  Result<std::optional<double>> Number(std::string_view name) const;  // Never negative.
  Result<Duration> Step() const;                                      // Zero if absent.
  Result<std::string> Required(std::string_view name) const;
  Result<Pattern> Regex(std::string_view name) const;
  Result<Grouping> By() const;

  // From `file`, `type`, `where`, `from`, `to`, `focus` and `ignore`.
  Result<Subject> Select() const;
  // Likewise, with `base_file`, `base_where`, `base_from` and `base_to` in their place.
  Result<Subject> SelectBase() const;
};

using Answer = Result<net::Response>;

Answer CatalogRoute(const Call& call);
Answer LabelsRoute(const Call& call);
Answer TopRoute(const Call& call);
Answer HistoryRoute(const Call& call);
Answer CheckRoute(const Call& call);
Answer FindingsRoute(const Call& call);
Answer AnnotateRoute(const Call& call);
Answer HeatMapRoute(const Call& call);
Answer ThreadsRoute(const Call& call);
Answer GrowthRoute(const Call& call);
Answer TreeRoute(const Call& call);
Answer DiffRoute(const Call& call);
Answer DiffTreeRoute(const Call& call);
Answer SearchRoute(const Call& call);
Answer ExportRoute(const Call& call);
Answer FilesRoute(const Call& call);

}  // namespace pilotlight::api
