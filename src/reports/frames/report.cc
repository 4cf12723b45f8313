#include "reports/frames/report.h"

namespace pilotlight {
namespace {

struct Found {
  std::string path;
  std::map<std::uint64_t, StoredFrames::Address> addresses;
};
using Binaries = std::map<std::string, Found>;

void AddFrames(const Dictionary& dictionary, Binaries& binaries) {
  for (std::uint32_t index = 0; index < dictionary.frame_count(); ++index) {
    const Frame frame = dictionary[FrameId{index}];
    const Binary binary = dictionary[frame.binary];
    if (frame.kind != FrameKind::kNative || binary.file_id == StringId::kEmpty) continue;
    Found& found = binaries[std::string(dictionary[binary.file_id])];
    found.path = dictionary[binary.path];
    auto& address = found.addresses.try_emplace(frame.address, frame.address).first->second;
    address.lacks_name |= frame.lines.empty();
    address.has_lines |= !frame.lines.empty() && frame.lines.front().file != StringId::kEmpty;
  }
}

// A long history may have more stacks than one answer can hold.
Result<> AddFramesIn(Querier& querier, Selection selection, Binaries& binaries) {
  const TimeRange range = selection.range;
  if (const Result<Profile> profile = querier.Merge(selection)) {
    AddFrames(profile->dictionary, binaries);
    return {};
  } else if (profile.error().code != ErrorCode::kTooLarge || range.length() <= 1min) {
    return Fail(profile.error());
  }
  const Time middle = range.from + range.length() / 2;
  selection.range = {range.from, middle};
  RETURN_IF_ERROR(AddFramesIn(querier, selection, binaries));
  selection.range = {middle, range.to};
  return AddFramesIn(querier, selection, binaries);
}

}  // namespace

Result<std::vector<StoredFrames>> FramesReport::Compute(const Input& input, ReportContext&) {
  Binaries binaries;
  Selection selection = input.selection;
  selection.range = selection.range.Intersect(input.querier.range());
  for (const ProfileType& type : input.querier.types()) {
    if (type.is_measure() || selection.range.empty()) continue;
    RETURN_IF_ERROR(AddFramesIn(input.querier, selection.OfType(type.name), binaries));
  }
  std::vector<StoredFrames> found;
  for (const auto& [id, binary] : binaries) {
    found.push_back({id, binary.path});
    for (const auto& [address, frame] : binary.addresses) found.back().addresses.push_back(frame);
  }
  return found;
}

void FramesReport::Describe(FieldVisitor& fields) {
  fields.Objects("binaries", result_, "By build id", [&](StoredFrames& binary) {
    fields.Field("build_id", binary.build_id);
    fields.Field("path", binary.path, "The path is as the process saw it");
    fields.Objects("addresses", binary.addresses, "Ascending", [&](StoredFrames::Address& frame) {
      fields.Field("address", Hex{frame.address}, "In hex");
      fields.Field("lacks_name", frame.lacks_name);
      fields.Field("has_lines", frame.has_lines, "True if so in any sample");
    });
  });
}

}  // namespace pilotlight
