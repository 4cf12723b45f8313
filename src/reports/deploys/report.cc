#include "reports/deploys/report.h"

#include <set>

#include "base/text.h"
#include "query/services.h"

namespace pilotlight {
namespace {

// With selectors that are as short as they can be.
Result<Deploys> QueryShownDeploys(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(Deploys found, QueryDeploys(querier, selection));
  Selection all{querier.HasType("cpu") ? "cpu" : selection.type, {}, TimeRange::None()};
  for (const Deploy& deploy : found.deploys) {
    if (deploy.service.name_space.empty())
      all.range = all.range.Hull(deploy.before.range).Hull(deploy.after.range);
  }
  if (all.range.empty()) return found;
  ASSIGN_OR_RETURN(const std::set<std::string> namesakes, ReadNamespacedNames(querier, all));
  for (Deploy& deploy : found.deploys) {
    if (namesakes.contains(deploy.service.name)) continue;
    DropEmptyNamespace(deploy.before.where);
    DropEmptyNamespace(deploy.after.where);
  }
  return found;
}

}  // namespace

Result<Deploys> DeploysReport::Compute(const Input& input, ReportContext&) {
  return QueryShownDeploys(input.querier, input.selection);
}

void DeploysReport::Describe(FieldVisitor& fields) {
  fields.Notes(result_.notes);
  fields.Objects("deploys", result_.deploys, "The earliest first", [&](Deploy& deploy) {
    fields.Field("service", deploy.service.name);
    fields.FieldIf(!deploy.service.name_space.empty(), "namespace", deploy.service.name_space,
                   "The service, and its namespace if it has one");
    fields.Field("time", deploy.time);
    fields.Field("kind", OneOf{deploy.kind, kDeployKindNames});
    fields.Field("name", deploy.Name(), "Such as `version 1.5` or `the restart at 14:02:31 UTC`");
    fields.Field("where", deploy.after.where);
    fields.Field("from", deploy.after.range.from);
    fields.Field("to", deploy.after.range.to, "What ran after it, for up to six hours");
    fields.Field("base_where", deploy.before.where);
    fields.Field("base_from", deploy.before.range.from);
    fields.Field("base_to", deploy.before.range.to, "What ran before it");
  });
}

Result<Deploy> QueryLastDeploy(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(Deploys found, QueryShownDeploys(querier, selection));
  if (found.deploys.empty()) {
    return Fail(ErrorCode::kNotFound,
                "no selected service was restarted or changed its version{}; widen --from, or "
                "choose the base with --base-where, --base-from or --base-to",
                found.notes.empty() ? "" : " (" + found.notes.front() + ")");
  }
  std::set<std::string> services;
  bool has_namespaces = false;
  for (const Deploy& deploy : found.deploys) {
    services.insert(deploy.service.Title());
    has_namespaces |= !deploy.service.name_space.empty();
  }
  if (services.size() > 1) {
    constexpr std::size_t kShown = 8;
    const std::vector<std::string> shown(
        services.begin(), std::next(services.begin(), std::min(services.size(), kShown)));
    return Fail(ErrorCode::kUsage,
                "{} services were deployed ({}{}); choose one with --where "
                "'{{{}service_name=\"NAME\"}}'",
                services.size(), JoinText(shown, ", "), services.size() > kShown ? ", …" : "",
                has_namespaces ? R"(namespace="NAMESPACE", )" : "");
  }
  return std::move(found.deploys.back());
}

}  // namespace pilotlight
