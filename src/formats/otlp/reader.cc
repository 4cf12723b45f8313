#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/otlp/layout.h"
#include "formats/otlp/otlp.h"
#include "formats/otlp/tables.h"
#include "formats/protobuf/fields.h"
#include "formats/protobuf/sample_detail.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace otlp {
namespace {

// Calls `on_resource` with each resource, and then `on_profile` with each of its profiles.
template <class OnResource, class OnProfile>
Result<> ForEachProfile(std::string_view bytes, OnResource on_resource, OnProfile on_profile) {
  return ForEachMessage(bytes, request::kResourceProfiles, [&](std::string_view group) -> Result<> {
    RETURN_IF_ERROR(on_resource(BytesField(group, resource_profiles::kResource)));
    return ForEachMessage(group, resource_profiles::kScopeProfiles, [&](std::string_view scope) {
      return ForEachMessage(scope, scope_profiles::kProfiles, on_profile);
    });
  });
}

// Command lines and environments hold secrets. A CPU's number would multiply every stack.
bool IsLeftOut(std::string_view key) {
  return key.starts_with("process.command") || key.starts_with("process.environment_variable") ||
         key == "cpu.logical_number" || key == kCountKey || SampleDetail::IsLabel(key);
}

// In 1.8 the last fields of a Profile are numbered one higher.
std::vector<std::uint64_t> ProfileAttributes(std::string_view record) {
  bool has_format = false;
  bool has_payload = false;
  for (FieldReader field(record); field.Next();) {
    has_format |= field.number() == profile::kPayloadFormat && field.holds_bytes();
    has_payload |= field.number() == profile::kPayload;
    if (field.number() == profile::kAttributes + 1) return VarintsField(record, field.number());
  }
  if (has_payload && !has_format) return {};
  return VarintsField(record, profile::kAttributes);
}

class RequestReader {
 public:
  RequestReader(Tables& tables, SampleLayout layout, Importer& importer)
      : tables_(tables), layout_(layout), importer_(importer) {}

  Result<> ReadResource(std::string_view record) {
    std::vector<Attribute> attributes;
    RETURN_IF_ERROR(ForEachMessage(record, resource::kAttributes, [&](std::string_view entry) {
      attributes.push_back(tables_.ReadResourceAttribute(entry));
      return importer_.CheckLabels(attributes.size());
    }));
    resource_labels_ = AddLabels(attributes, {});
    return {};
  }

  Result<> ReadProfile(std::string_view record) {
    importer_.At("profile", ++profiles_);
    ReadType(record);
    ASSIGN_OR_RETURN(const auto attributes, Attributes(ProfileAttributes(record)));
    blank_.labels = AddLabels(attributes, resource_labels_);
    contexts_.clear();
    RETURN_IF_ERROR(importer_.BeginPart(WithService(blank_.labels)));
    if (BytesField(record, profile::kSamples).empty() &&
        !BytesField(record, profile::kPayload).empty()) {
      importer_.Skip("it has only an original payload, and no samples");
    }

    const auto start = TimeOfDay(IntegerField(record, profile::kTime));
    blank_.time = start.value_or(importer_.options().time);
    blank_.span = BoundedDuration(IntegerField(record, profile::kDuration));
    if (start) {
      importer_.HasTimeOfDay();
      importer_.Watched({*start, *start + blank_.span});
    }
    return ForEachMessage(record, profile::kSamples,
                          [this](std::string_view entry) { return ReadSample(entry); });
  }

 private:
  // What a sample's attributes and link come to.
  struct Context {
    LabelSetId labels{};
    std::optional<std::uint64_t> count;
    SampleDetail detail;
  };

  std::pair<std::string_view, std::string_view> ReadValueType(std::string_view record) {
    return {tables_.String(IntegerField(record, value_type::kType)),
            tables_.String(IntegerField(record, value_type::kUnit))};
  }

  void ReadType(std::string_view record) {
    auto [name, unit] = ReadValueType(BytesField(record, profile::kSampleType));
    const auto [period_name, period_unit] = ReadValueType(BytesField(record, profile::kPeriodType));
    const auto period = static_cast<std::int64_t>(IntegerField(record, profile::kPeriod));
    const bool holds_counts = name == "samples" && unit == "count";
    tick_ = holds_counts ? 1 : unit == period_unit && period > 1 ? period : 0;
    factor_ = 1;
    if (importer_.options().ticks_as_cpu) {
      const Duration tick = BoundedDuration(Int128{period} * NanosPerUnit(period_unit).value_or(0));
      if (holds_counts && period_name == "cpu" && tick > 0ns && tick <= 1min) {
        name = "cpu";
        unit = "nanoseconds";
        factor_ = tick.count();
      } else if (NanosPerUnit(unit) && (name == "cpu" || name == "wall")) {
        factor_ = *NanosPerUnit(std::exchange(unit, "nanoseconds"));
      }
    }
    blank_.type = importer_.AddType(name, unit);
    if (holds_counts) importer_.MakeDefault(blank_.type);
  }

  Result<std::vector<Attribute>> Attributes(const std::vector<std::uint64_t>& indices) {
    RETURN_IF_ERROR(importer_.CheckLabels(indices.size()));
    std::vector<Attribute> attributes;
    attributes.reserve(indices.size());
    for (const std::uint64_t index : indices) attributes.push_back(tables_.AttributeAt(index));
    return attributes;
  }

  LabelSetId AddLabels(std::span<const Attribute> attributes, LabelSetId base) {
    std::vector<LabelText> texts;
    for (const auto& [key, value] : attributes) {
      if (IsLeftOut(key) || value.empty()) continue;
      const auto* usual = std::ranges::find(kConventions, key, &Convention::key);
      const bool renamed = usual != kConventions.end() &&
                           std::ranges::count(attributes, usual->label, &Attribute::key) == 0;
      texts.push_back({renamed ? usual->label : key, value});
    }
    return importer_.AddLabels(texts, base);
  }

  // As in our own captures, a process that names no service goes by its executable.
  LabelSetId WithService(LabelSetId set) {
    const Dictionary& dictionary = importer_.dictionary();
    if (!dictionary.LabelValue(set, labels::kService).empty()) return set;
    const LabelText service{labels::kService, dictionary.LabelValue(set, labels::kExe)};
    return importer_.AddLabels({&service, 1}, set);
  }

  Result<Context> ReadContext(const std::vector<std::uint64_t>& indices, std::uint64_t link) {
    ASSIGN_OR_RETURN(auto attributes, Attributes(indices));
    for (Attribute& id : tables_.Link(link)) attributes.push_back(std::move(id));
    Context context{WithService(AddLabels(attributes, blank_.labels))};
    const auto count = std::ranges::find(attributes, kCountKey, &Attribute::key);
    if (count != attributes.end()) context.count = ParseNumber<std::uint64_t>(count->value);
    for (const auto& [key, value] : attributes) {
      context.detail.Read(key, ParseNumber<std::int64_t>(value).value_or(0));
    }
    return context;
  }

  Value ValueOf(std::uint64_t bits, bool is_one_event, const Context& context) const {
    const auto value = static_cast<std::int64_t>(bits);
    const Int128 sum = Int128{value} * factor_;
    if (value < 0) return Value::Uncounted(sum);
    if (context.count) return Value::Ticks(sum, *context.count);
    if (tick_ != 0 && value % tick_ == 0) return Value::Ticks(sum, value / tick_);
    return is_one_event ? Value::Ticks(sum, 1) : Value::Uncounted(sum);
  }

  Result<> ReadSample(std::string_view record) {
    importer_.At("sample", ++samples_);
    std::pair<std::vector<std::uint64_t>, std::uint64_t> key;  // Attributes and link.
    std::vector<std::uint64_t> values;
    std::vector<std::uint64_t> times;
    FieldReader field(record);
    while (field.Next()) {
      if (field.number() == layout_.attributes) field.AppendVarints(key.first);
      if (field.number() == layout_.link) key.second = field.Integer();
      if (field.number() == layout_.values) field.AppendVarints(values);
      if (field.number() == sample::kTimes) field.AppendFixed64(times);
    }
    if (!field.ok() || (values.empty() && times.empty())) {
      importer_.Skip(field.ok() ? "it has neither values nor timestamps" : "it is malformed");
      return {};
    }
    if (values.empty()) values.assign(times.size(), 1);
    if (!times.empty() && times.size() != values.size()) {
      importer_.Repair("its timestamps do not match its values, and were ignored");
      times.clear();
    }

    auto context = contexts_.find(key);
    if (context == contexts_.end()) {
      ASSIGN_OR_RETURN(const Context read, ReadContext(key.first, key.second));
      RETURN_IF_ERROR(importer_.Charge(sizeof(Context) + sizeof key + 8 * key.first.size()));
      context = contexts_.emplace(std::move(key), read).first;
    }
    const StackId stack = tables_.Stack(IntegerField(record, sample::kStack));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto time = times.empty() ? std::nullopt : TimeOfDay(times[i]);
      if (time) importer_.HasTimeOfDay();
      const Sample read{time.value_or(blank_.time),
                        time ? Duration() : blank_.span,
                        blank_.type,
                        stack,
                        context->second.labels,
                        ValueOf(values[i], !times.empty(), context->second)};
      RETURN_IF_ERROR(importer_.Add(context->second.detail.Apply(read)));
    }
    return {};
  }

  Tables& tables_;
  SampleLayout layout_;
  Importer& importer_;
  std::uint64_t profiles_ = 0;
  std::uint64_t samples_ = 0;
  LabelSetId resource_labels_{};
  // Of the profile being read.
  Sample blank_;
  std::int64_t tick_ = 0;  // The value of one sample; zero if unknown.
  std::int64_t factor_ = 1;
  std::map<std::pair<std::vector<std::uint64_t>, std::uint64_t>, Context> contexts_;
};

}  // namespace

Result<> ReadRequest(std::string_view bytes, std::optional<SampleLayout> layout,
                     Importer& importer) {
  Tables tables(importer);
  RETURN_IF_ERROR(ForEachMessage(bytes, request::kDictionary,
                                 [&](std::string_view record) { return tables.Add(record); }));
  LayoutDetector detector(tables.size(table::kAttributes), tables.size(table::kLinks));
  const auto examine = [&](std::string_view record) -> Result<> {
    if (tables.size(table::kStacks) == 0) {
      return Fail(ErrorCode::kBadData,
                  "it has no table of stacks, so it is truncated, older than OTLP 1.8, or not a "
                  "profile (traces, metrics or logs); check the file, or upgrade the exporter");
    }
    detector.Examine(record);
    return {};
  };
  RETURN_IF_ERROR(ForEachProfile(
      bytes, [](std::string_view) { return Result<>(); },
      [&](std::string_view record) { return ForEachMessage(record, profile::kSamples, examine); }));
  if (!layout) {
    ASSIGN_OR_RETURN(layout, detector.Detected());
  }

  RequestReader reader(tables, *layout, importer);
  return ForEachProfile(
      bytes, [&](std::string_view record) { return reader.ReadResource(record); },
      [&](std::string_view record) { return reader.ReadProfile(record); });
}

}  // namespace otlp

// pprof too can begin with fields 1 and 2, but it has others, and numbers inside its field 1.
bool IsOtlp(std::string_view bytes) {
  bool has_resource = false;
  FieldReader field(bytes);
  while (field.Next()) {
    if (field.number() > otlp::request::kDictionary || !field.holds_bytes()) return false;
    if (field.number() != otlp::request::kResourceProfiles) continue;
    FieldReader inner(field.Bytes());
    if (inner.Next() && !inner.holds_bytes()) return false;
    has_resource = true;
  }
  return has_resource && (field.ok() || field.truncated()) && LooksBinary(bytes);
}

Result<> ReadOtlp(std::string_view bytes, Importer& importer) {
  return otlp::ReadRequest(bytes, std::nullopt, importer);
}

}  // namespace pilotlight
