#include "query/services.h"

#include "query/with_label.h"

namespace pilotlight {

Selector WithService(Selector selector, const ServiceId& service) {
  return WithLabel(WithLabel(std::move(selector), labels::kService, service.name),
                   labels::kNamespace, service.name_space);
}

Result<std::set<std::string>> ReadNamespacedNames(Querier& querier, Selection selection) {
  DropEmptyNamespace(selection.selector);
  selection.while_observed = true;
  ASSIGN_OR_RETURN(
      const Profile totals,
      querier.Totals(selection.Unfiltered().With(Matcher::NotEqual(labels::kNamespace, "")),
                     {.labels = {std::string(labels::kService)}}));
  std::set<std::string> names;
  for (const Profile::Row& row : totals.rows) {
    names.emplace(totals.dictionary.LabelValue(row.labels, labels::kService));
  }
  return names;
}

void DropEmptyNamespace(Selector& selector) {
  std::erase_if(selector.matchers, [](const Matcher& each) {
    return each.name() == labels::kNamespace && each.op() == Matcher::Op::kEqual &&
           each.value().empty();
  });
}

}  // namespace pilotlight
