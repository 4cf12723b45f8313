#include "formats/jfr/contexts.h"

#include "formats/compression.h"
#include "formats/protobuf/fields.h"

namespace pilotlight::jfr {
namespace {

// LabelsSnapshot maps ids to contexts and to strings. A context maps strings' ids to strings' ids.
enum { kContexts = 1, kStrings = 2 };
enum { kLabels = 1 };
enum { kKey = 1, kValue = 2 };

constexpr std::size_t kBytesPerEntry = 64;

}  // namespace

Result<> Contexts::Read(Importer& importer) {
  std::string_view bytes = importer.options().jfr_labels;
  if (IsCompressed(bytes)) {
    ASSIGN_OR_RETURN(expanded_, Expand(bytes, importer.options().limits.expanded_bytes));
    bytes = expanded_;
  }
  for (const int table : {kContexts, kStrings}) {
    const Result<> read = ForEachMessage(bytes, table, [&](std::string_view entry) {
      (table == kContexts ? contexts_ : strings_)[IntegerField(entry, kKey)] =
          BytesField(entry, kValue);
      return importer.Charge(kBytesPerEntry);
    });
    if (!read) return Fail(read.error().While("the JFR labels"));
  }
  return {};
}

std::string_view Contexts::String(std::uint64_t id) const {
  const auto found = strings_.find(id);
  return found == strings_.end() ? "" : found->second;
}

std::vector<LabelText> Contexts::Labels(std::uint64_t context_id, std::size_t limit) const {
  std::vector<LabelText> labels;
  const auto found = contexts_.find(context_id);
  if (found == contexts_.end()) return labels;
  for (FieldReader field(found->second);
       field.Next() && field.number() == kLabels && labels.size() < limit;) {
    const std::string_view name = String(IntegerField(field.Bytes(), kKey));
    labels.push_back(
        {name == "profile_id" ? "span_id" : name, String(IntegerField(field.Bytes(), kValue))});
  }
  return labels;
}

}  // namespace pilotlight::jfr
