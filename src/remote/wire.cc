#include "remote/wire.h"

#include "base/text.h"

namespace pilotlight::wire {
namespace {

Result<std::int64_t> Number(const net::Fields& parameters, std::string_view name,
                            std::int64_t absent, std::int64_t least = INT64_MIN) {
  if (!parameters.Has(name)) return absent;
  const auto number = ParseNumber<std::int64_t>(parameters.Get(name));
  if (number && *number >= least) return *number;
  return Fail(ErrorCode::kUsage, "{} cannot be '{}'; give a whole number", name,
              parameters.Get(name));
}

}  // namespace

net::Fields Question::ToParameters() const {
  net::Fields parameters;
  const auto add = [&parameters](std::string_view name, std::int64_t number, std::int64_t usual) {
    if (number != usual) parameters.Add(name, std::to_string(number));
  };
  parameters.Add("type", query.type);
  parameters.Add("where", query.selector.ToString());
  add("from_ns", ToNanos(query.range.from), INT64_MIN);
  add("to_ns", ToNanos(query.range.to), INT64_MAX);
  add("step_ns", split.step.count(), 0);
  add("origin_ns", ToNanos(split.origin), 0);
  add("limit", std::min<std::size_t>(limit, INT64_MAX), 0);
  for (const std::string& label : split.labels) parameters.Add("label", label);
  if (split.all_labels) parameters.Add("all_labels", "1");
  if (split.by_function) parameters.Add("by_function", "1");
  if (with_labels) parameters.Add("with_labels", "1");
  return parameters;
}

Result<Question> Question::FromRequest(const net::Request& request) {
  const net::Fields& parameters = request.query;
  Question question{.with_labels = parameters.Get("with_labels") == "1"};
  ASSIGN_OR_RETURN(question.limit, Number(parameters, "limit", 0, 0));

  ASSIGN_OR_RETURN(const std::int64_t from, Number(parameters, "from_ns", INT64_MIN));
  ASSIGN_OR_RETURN(const std::int64_t to, Number(parameters, "to_ns", INT64_MAX));
  ASSIGN_OR_RETURN(Selector selector, Selector::Parse(parameters.Get("where")));
  question.query = {.type = std::string(parameters.Get("type")),
                    .selector = std::move(selector),
                    .range = {TimeFromNanos(from), TimeFromNanos(to)},
                    .cancel = request.cancel};

  ASSIGN_OR_RETURN(const std::int64_t step, Number(parameters, "step_ns", 0, 0));
  ASSIGN_OR_RETURN(const std::int64_t origin, Number(parameters, "origin_ns", 0));
  const auto labels = parameters.GetAll("label");
  question.split = {.step = Duration(step),
                    .origin = TimeFromNanos(origin),
                    .labels = {labels.begin(), labels.end()},
                    .all_labels = parameters.Get("all_labels") == "1",
                    .by_function = parameters.Get("by_function") == "1"};
  return question;
}

}  // namespace pilotlight::wire
