#include "formats/pprof/message.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>

#include "formats/pprof/schema.h"
#include "formats/protobuf/fields.h"
#include "formats/protobuf/locations.h"

namespace pilotlight::pprof {
namespace {

// A view in a vector that doubles, and a slot in an IdTable.
constexpr std::size_t kBytesPerRecord = 64;

// Records by their ids, which may be sparse and in any order, and what each was read as.
template <class Meaning>
class IdTable {
 public:
  // False if the id is taken.
  bool Add(std::uint64_t id, std::string_view record) {
    if (!positions_.emplace(id, records_.size()).second) return false;
    records_.push_back(record);
    meanings_.emplace_back();
    return true;
  }

  template <class Read>
  std::optional<Meaning> Find(std::uint64_t id, Read read) {
    const auto found = positions_.find(id);
    if (found == positions_.end()) return std::nullopt;
    std::optional<Meaning>& meaning = meanings_[found->second];
    if (!meaning) meaning = read(records_[found->second]);
    return meaning;
  }

 private:
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> positions_;
  std::vector<std::string_view> records_;
  std::vector<std::optional<Meaning>> meanings_;
};

}  // namespace

std::unexpected<Error> Truncated() {
  return Fail(ErrorCode::kBadData,
              "the pprof data is truncated, or is not a profile; check the file, or copy it again");
}

Result<Message> Message::Split(std::string_view bytes, Importer& importer) {
  Message message;
  FieldReader field(bytes);
  while (field.Next()) {
    RETURN_IF_ERROR(importer.Charge(kBytesPerRecord));
    message.ends_in_string = field.number() == profile::kString;
    switch (field.number()) {
      case profile::kSampleType:
        message.sample_types.push_back(field.Bytes());
        break;
      case profile::kSample:
        message.samples.push_back(field.Bytes());
        break;
      case profile::kMapping:
        message.mappings.push_back(field.Bytes());
        break;
      case profile::kLocation:
        message.locations.push_back(field.Bytes());
        break;
      case profile::kFunction:
        message.functions.push_back(field.Bytes());
        break;
      case profile::kString:
        message.strings.push_back(field.Bytes());
        break;
      case profile::kDurationNanos:
        message.duration_nanos = field.Signed();
        break;
      case profile::kPeriodType:
        message.period_type = field.Bytes();
        break;
      case profile::kPeriod:
        message.period = field.Signed();
        break;
      case profile::kDefaultSampleType:
        message.default_sample_type = field.Integer();
        break;
      case profile::kTimeNanos:
        if (std::exchange(message.time_nanos, field.Signed()) == 0) break;
        return Fail(ErrorCode::kBadData,
                    "it is several pprof files joined together; give them one by one");
      default:
        break;
    }
  }
  if (field.truncated()) return Truncated();
  if (!field.ok()) return Fail(ErrorCode::kBadData, "it is not pprof, or it is corrupt");
  if (message.strings.empty()) return Truncated();
  return message;
}

struct Tables::State {
  template <class Meaning>
  void Index(std::span<const std::string_view> records, const char* noun, int id_field,
             IdTable<Meaning>& table) {
    for (std::size_t i = 0; i < records.size(); ++i) {
      importer.At(noun, i + 1);
      if (!table.Add(IntegerField(records[i], id_field), records[i])) {
        importer.Repair("its id is taken, so it was ignored");
      }
    }
  }

  // Pyroscope's early .NET client left every function's id out, and wrote one per location.
  void IndexFunctions() {
    const auto lacks_id = [](auto record) { return IntegerField(record, function::kId) == 0; };
    if (message.functions.empty() || message.functions.size() != message.locations.size() ||
        !std::ranges::all_of(message.functions, lacks_id)) {
      return Index(message.functions, "function", function::kId, functions);
    }
    importer.At("function", 1);
    importer.Repair("functions have no ids, so they were paired with the locations");
    functions_by_location = true;
    for (std::size_t i = 0; i < message.functions.size(); ++i) {
      functions.Add(IntegerField(message.locations[i], location::kId), message.functions[i]);
    }
  }

  std::string_view String(std::uint64_t index) {
    if (index == 0) return {};
    if (index < message.strings.size()) return message.strings[index];
    // A wild index is one bad record; one just past the end is what a cut leaves.
    wants_next_string |= index < 2 * message.strings.size();
    importer.Repair("it refers to a string that is not in the file");
    return {};
  }

  ForeignMapping ReadMapping(std::string_view record) {
    return {importer.AddBinary(String(IntegerField(record, mapping::kBuildId)),
                               String(IntegerField(record, mapping::kPath))),
            IntegerField(record, mapping::kStart), IntegerField(record, mapping::kOffset)};
  }

  Line ReadFunction(std::string_view record) {
    Line read;
    std::string_view system_name;
    for (FieldReader field(record); field.Next();) {
      switch (field.number()) {
        case function::kName:
          read.function = importer.AddText(String(field.Integer()));
          break;
        case function::kSystemName:
          system_name = String(field.Integer());
          break;
        case function::kFile:
          read.file = importer.AddText(String(field.Integer()));
          break;
        case function::kStartLine:
          read.start_line = LineNumber(field.Signed());
          break;
        default:
          break;
      }
    }
    if (read.function == StringId::kEmpty) read.function = importer.AddText(system_name);
    return read;
  }

  Line ReadLine(std::string_view record, std::uint64_t location_id) {
    std::uint64_t id = IntegerField(record, line::kFunction);
    if (id == 0 && functions_by_location) id = location_id;
    const auto found = functions.Find(id, [this](auto bytes) { return ReadFunction(bytes); });
    if (!found) importer.Repair("it refers to a function that is not in the file");
    Line read = found.value_or(Line());
    read.line = LineNumber(static_cast<std::int64_t>(IntegerField(record, line::kNumber)));
    return read;
  }

  FrameId ReadLocation(std::string_view record, std::uint64_t id) {
    ForeignLocation read;
    std::uint64_t mapping_id = 0;
    FieldReader field(record);
    while (field.Next() && importer.CheckDepth(read.lines.size())) {
      switch (field.number()) {
        case location::kMapping:
          mapping_id = field.Integer();
          break;
        case location::kAddress:
          read.address = field.Integer();
          break;
        case location::kLine:
          read.lines.push_back(ReadLine(field.Bytes(), id));
          break;
        default:
          break;
      }
    }
    if (!field.ok()) importer.Repair("one of its locations is malformed");
    read.mapping = mappings.Find(mapping_id, [this](auto bytes) { return ReadMapping(bytes); })
                       .value_or(ForeignMapping());
    return AddLocation(importer, std::move(read));
  }

  const Message& message;
  Importer& importer;
  IdTable<ForeignMapping> mappings;
  IdTable<Line> functions;
  IdTable<FrameId> locations;
  bool functions_by_location = false;
  bool wants_next_string = false;
};

Tables::Tables(const Message& message, Importer& importer)
    : state_(std::make_unique<State>(message, importer)) {
  state_->Index(message.mappings, "mapping", mapping::kId, state_->mappings);
  state_->Index(message.locations, "location", location::kId, state_->locations);
  state_->IndexFunctions();
}

Tables::~Tables() = default;

std::string_view Tables::String(std::uint64_t index) { return state_->String(index); }

FrameId Tables::Frame(std::uint64_t location_id) {
  const auto frame = state_->locations.Find(
      location_id, [&](auto record) { return state_->ReadLocation(record, location_id); });
  if (frame) return *frame;
  state_->importer.Repair("it refers to a location that is not in the file");
  return state_->importer.UnknownFrame();
}

bool Tables::seems_truncated() const {
  return state_->wants_next_string && state_->message.ends_in_string;
}

}  // namespace pilotlight::pprof
