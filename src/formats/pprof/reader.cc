#include <algorithm>
#include <map>
#include <optional>

#include "formats/pprof/message.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/schema.h"
#include "formats/protobuf/fields.h"
#include "formats/protobuf/sample_detail.h"
#include "formats/text/lines.h"
#include "formats/text_cache.h"

namespace pilotlight {
namespace {

using namespace pprof;

// One position in every sample's list of values.
struct Column {
  std::string_view name;
  std::string_view unit;
  std::optional<std::uint32_t> type;  // Unset if it is left out.
  std::int64_t factor = 1;
  // The number of samples behind a value is that of `count_column`, divided by `tick`.
  std::optional<std::size_t> count_column;
  std::int64_t tick = 1;

  // Node.js says "sample".
  bool holds_counts() const { return (name == "samples" || name == "sample") && unit == "count"; }
};

struct SampleLabels {
  LabelSetId set{};
  SampleDetail detail;
};

class PprofReader {
 public:
  PprofReader(const Message& message, Importer& importer)
      : message_(message), importer_(importer), tables_(message, importer) {}

  Result<> Read() {
    RETURN_IF_ERROR(ReadColumns());
    FindCounts();
    if (importer_.options().ticks_as_cpu) ConvertToOurTypes();
    DeclareTypes();
    ReadTime();
    for (std::size_t i = 0; i < message_.samples.size(); ++i) {
      importer_.At("sample", i + 1);
      RETURN_IF_ERROR(ReadSample(message_.samples[i]));
    }
    if (tables_.seems_truncated()) return Truncated();
    return {};
  }

 private:
  Column ReadValueType(std::string_view record) {
    return {tables_.String(IntegerField(record, value_type::kType)),
            tables_.String(IntegerField(record, value_type::kUnit))};
  }

  Result<> ReadColumns() {
    if (message_.sample_types.empty()) {
      return Fail(ErrorCode::kBadData, "the pprof data names no sample type; it may be truncated");
    }
    // A few more than the limit are enough for the importer to refuse them.
    const std::size_t count =
        std::min(message_.sample_types.size(), importer_.options().limits.types + 2);
    for (std::size_t i = 0; i < count; ++i) {
      importer_.At("sample type", i + 1);
      columns_.push_back(ReadValueType(message_.sample_types[i]));
    }
    period_ = ReadValueType(message_.period_type);
    importer_.SetPeriodType(period_.name, period_.unit);
    return {};
  }

  // The counts of heap and lock profiles are scaled up already, and tell nothing of the sampling.
  void FindCounts() {
    const auto counts = std::ranges::find_if(columns_, &Column::holds_counts);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      const bool is_time = NanosPerUnit(column.unit).has_value();
      if (column.holds_counts()) {
        column.count_column = i;
      } else if (counts != columns_.end() && (is_time || columns_.size() == 2)) {
        column.count_column = counts - columns_.begin();
      } else if (is_time && column.unit == period_.unit && message_.period > 1) {
        column.count_column = i;
        column.tick = message_.period;
      }
    }
  }

  void ConvertToOurTypes() {
    const bool has_cpu = std::ranges::count(columns_, "cpu", &Column::name) != 0;
    const Duration tick =
        BoundedDuration(Int128{message_.period} * NanosPerUnit(period_.unit).value_or(0));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      if (column.holds_counts() && has_cpu) {
        left_out_ = i;
      } else if (column.holds_counts() && period_.name == "cpu" && tick > 0ns && tick <= 1min) {
        column = {"cpu", "nanoseconds", {}, tick.count(), i};
      } else if (const auto nanos = NanosPerUnit(column.unit);
                 nanos && (column.name == "cpu" || column.name == "wall")) {
        column.unit = "nanoseconds";
        column.factor = *nanos;
      }
    }
  }

  // As in pprof, the default is the last type unless the file names one.
  void DeclareTypes() {
    const std::string_view named = tables_.String(message_.default_sample_type);
    auto first = std::ranges::find(columns_, named, &Column::name);
    if (named.empty() || first == columns_.end()) first = columns_.end() - 1;
    std::uint32_t declared = 0;
    const auto declare = [&](std::size_t i) {
      Column& column = columns_[i];
      if (column.type || i == left_out_) return;
      column.type = importer_.AddType(column.name, column.unit);
      if (*column.type < declared) {
        column.type = importer_.AddType(fmt::format("{}_{}", column.name, i + 1), column.unit);
      }
      declared = std::max(declared, *column.type + 1);
    };
    declare(first - columns_.begin());
    for (std::size_t i = 0; i < columns_.size(); ++i) declare(i);
  }

  // Early Python, Ruby and Rust clients wrote microseconds.
  void ReadTime() {
    auto start = TimeOfDay(message_.time_nanos);
    if (!start) start = TimeOfDay(Int128{message_.time_nanos} * 1000);
    if (start) importer_.HasTimeOfDay();
    blank_ = {.time = start.value_or(Time()), .span = BoundedDuration(message_.duration_nanos)};
    importer_.Watched({blank_.time, blank_.time + blank_.span});
  }

  // A key may come several times; its values are joined by commas.
  SampleLabels ReadLabels(std::string_view fields) {
    SampleDetail detail;
    std::map<std::string_view, std::string> values;
    const ReadLimits& limits = importer_.options().limits;
    for (FieldReader field(fields); field.Next() && values.size() <= limits.labels;) {
      if (field.number() != sample::kLabel) continue;
      const std::string_view record = field.Bytes();
      const std::string_view key = tables_.String(IntegerField(record, label::kKey));
      const auto number = static_cast<std::int64_t>(IntegerField(record, label::kNumber));
      if (SampleDetail::IsLabel(key)) {
        detail.Read(key, number);
        continue;
      }
      std::string value(tables_.String(IntegerField(record, label::kText)));
      if (value.empty() && number != 0) value = std::to_string(number);
      // Pyroscope's tracing libraries once called the span's id `profile_id`.
      std::string& joined = values[key == "profile_id" ? "span_id" : key];
      if (joined != value && !value.empty()) joined += joined.empty() ? value : "," + value;
      if (joined.size() > limits.label_bytes) break;
    }
    std::vector<LabelText> texts;
    texts.reserve(values.size());
    for (const auto& [key, value] : values) texts.push_back({key, value});
    return {importer_.AddLabels(texts), detail};
  }

  Value ValueOf(const Column& column, std::int64_t value) const {
    const Int128 sum = Int128{value} * column.factor;
    if (value == 0) return {};
    if (!column.count_column || value < 0) return Value::Uncounted(sum);
    const auto ticks = static_cast<std::int64_t>(values_[*column.count_column]);
    if (ticks < 0 || ticks % column.tick != 0) return Value::Uncounted(sum);
    return Value::Ticks(sum, ticks / column.tick);
  }

  Result<> ReadSample(std::string_view record) {
    location_ids_.clear();
    values_.clear();
    std::optional<std::string_view> labels;  // The record from its first label on.
    FieldReader field(record);
    for (std::string_view rest = record; field.Next(); rest = field.rest()) {
      if (field.number() == sample::kLocation) field.AppendVarints(location_ids_);
      if (field.number() == sample::kValue) field.AppendVarints(values_);
      if (field.number() == sample::kLabel && !labels) labels = rest;
    }
    RETURN_IF_ERROR(importer_.CheckDepth(location_ids_.size()));
    if (!field.ok() || values_.size() != columns_.size()) {
      importer_.Skip(field.ok() ? "it does not have one value per sample type" : "it is malformed");
      return {};
    }

    frames_.resize(location_ids_.size());
    std::ranges::transform(location_ids_, frames_.rbegin(),
                           [this](std::uint64_t id) { return tables_.Frame(id); });
    Sample read = blank_;
    read.stack = importer_.AddStack(frames_);
    const SampleLabels own =
        labels ? label_sets_.Get(*labels, [&] { return ReadLabels(*labels); }) : SampleLabels();
    read.labels = own.set;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!columns_[i].type) continue;
      read.type = *columns_[i].type;
      read.value = ValueOf(columns_[i], static_cast<std::int64_t>(values_[i]));
      RETURN_IF_ERROR(importer_.Add(own.detail.Apply(read)));
    }
    return {};
  }

  const Message& message_;
  Importer& importer_;
  Tables tables_;
  std::vector<Column> columns_;
  std::optional<std::size_t> left_out_;
  Column period_;
  Sample blank_;
  TextCache<SampleLabels> label_sets_;
  std::vector<std::uint64_t> location_ids_;
  std::vector<std::uint64_t> values_;
  std::vector<FrameId> frames_;
};

}  // namespace

// Protobuf has no magic number. Its first fields must be pprof's, each with the right wire type.
bool IsPprof(std::string_view bytes) {
  constexpr int kFieldsToSniff = 16;
  int seen = 0;
  FieldReader field(bytes);
  for (; seen < kFieldsToSniff && field.Next(); ++seen) {
    const std::uint64_t number = field.number();
    const bool is_record = number <= profile::kString || number == profile::kPeriodType;
    if (number <= profile::kPeriod && field.holds_bytes() != is_record) return false;
  }
  return seen > 0 && (field.ok() || field.truncated()) && LooksBinary(bytes);
}

Result<> ReadPprof(std::string_view bytes, Importer& importer) {
  ASSIGN_OR_RETURN(const Message message, Message::Split(bytes, importer));
  return PprofReader(message, importer).Read();
}

}  // namespace pilotlight
