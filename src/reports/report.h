#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "query/querier.h"
#include "reports/fields.h"
#include "reports/parameters.h"
#include "terminal/terminal.h"

namespace pilotlight {

// What every report takes.
struct SelectionParameters : SelectionOptions {
  std::string file;
  std::string snapshot;

  void Declare(Flags& flags);
};

struct TitledSource {
  std::string title;  // Empty for a server's own store.
  std::shared_ptr<Source> source;
};

class FindingLog;

// Where one report runs: in a command, or for one request to a server.
class ReportContext {
 public:
  // From the parameter `file`, which is usually empty.
  using FindSource = std::function<Result<TitledSource>(const std::string& file)>;

  struct Input {
    Querier& querier;
    Selection selection;
    std::string_view title;
  };

  ReportContext(FindSource find, QueryContext query, std::string source_root = "",
                FindingLog* finding_log = nullptr)
      : find_(std::move(find)),
        query_(std::move(query)),
        source_root_(std::move(source_root)),
        finding_log_(finding_log) {}

  // Selections from one source share a querier, and so a snapshot.
  Result<Input> Open(const SelectionParameters& parameters);
  // Below which source code may be read; nowhere if it is empty.
  const std::string& source_root() const { return source_root_; }
  // Of a live server's own source; otherwise null.
  FindingLog* finding_log() const { return finding_log_; }

 private:
  FindSource find_;
  QueryContext query_;
  std::string source_root_;
  FindingLog* finding_log_;
  std::map<std::string, std::pair<TitledSource, Querier>> open_;
};

// One run of a report: its options, and after Run its result. registry.h lists the reports, and
// from what they declare come their commands, their routes, the page's types and the reference.
class Report {
 public:
  struct About {
    std::string_view name;
    std::string_view summary;
  };

  virtual ~Report() = default;
  virtual About about() const = 0;

  // Those of SelectionParameters come first.
  void Declare(Flags& flags);
  // A wrong value is a kUsage error that names its parameter. An empty one counts as absent.
  Result<> Set(const Parameters& parameters);
  // Where a command's defaults differ from the route's.
  virtual Parameters CommandDefaults(bool /*json*/) const { return {}; }

  virtual Result<> Run(ReportContext& context) = 0;

  virtual void Describe(FieldVisitor& fields) = 0;
  // For a report that has a command. `source` is how the user named what was read.
  virtual void Print(Terminal&, std::string_view /*source*/) const {}
  virtual std::vector<std::string> notes() const = 0;

 protected:
  virtual void DeclareOptions(Flags&) {}

  SelectionParameters selection_;
};

// A report that computes a T from its selection.
template <class T>
class ReportOf : public Report {
 public:
  Result<> Run(ReportContext& context) final {
    ASSIGN_OR_RETURN(const ReportContext::Input input, context.Open(selection_));
    ASSIGN_OR_RETURN(result_, Compute(input, context));
    return {};
  }
  std::vector<std::string> notes() const final {
    if constexpr (requires { result_.notes; }) return result_.notes;
    return {};
  }
  T& result() { return result_; }

 protected:
  using Input = ReportContext::Input;

  virtual Result<T> Compute(const Input& input, ReportContext& context) = 0;

  T result_;
};

// Options that several reports have.
void DeclareGrouping(Flags& flags, Grouping& by);
void DeclareLimit(Flags& flags, std::string names, std::string help, std::size_t& limit);

}  // namespace pilotlight
