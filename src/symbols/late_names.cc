#include "symbols/late_names.h"

namespace pilotlight {
namespace {

using FramesById = std::map<std::string, StoredFrames>;

void AddFrames(const Dictionary& dictionary, FramesById& binaries) {
  for (std::uint32_t index = 0; index < dictionary.frame_count(); ++index) {
    const Frame frame = dictionary[FrameId{index}];
    const Binary binary = dictionary[frame.binary];
    if (frame.kind != FrameKind::kNative || binary.file_id == StringId::kEmpty) continue;
    StoredFrames& frames = binaries[std::string(dictionary[binary.file_id])];
    frames.path = dictionary[binary.path];
    StoredFrames::Naming& naming = frames.addresses[frame.address];
    naming.lacks_name |= frame.lines.empty();
    naming.has_lines |= !frame.lines.empty() && frame.lines.front().file != StringId::kEmpty;
  }
}

// A long history may have more stacks than one answer can hold.
Result<> AddFramesIn(Source& source, const std::string& type, TimeRange range,
                     FramesById& binaries) {
  const Result<Profile> profile = source.Merge({.type = type, .range = range}, {});
  if (profile) {
    AddFrames(profile->dictionary, binaries);
    return {};
  }
  if (profile.error().code != ErrorCode::kTooLarge || range.length() <= 1min) {
    return Fail(profile.error());
  }
  const Time middle = range.from + range.length() / 2;
  RETURN_IF_ERROR(AddFramesIn(source, type, {range.from, middle}, binaries));
  return AddFramesIn(source, type, {middle, range.to}, binaries);
}

}  // namespace

Result<FramesById> ListStoredFrames(Source& source) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe({}, false));
  FramesById binaries;
  if (catalog.range.empty()) return binaries;
  for (const ProfileType& type : catalog.types) {
    if (!type.is_measure())
      RETURN_IF_ERROR(AddFramesIn(source, type.name, catalog.range, binaries));
  }
  return binaries;
}

Result<Names> NameStoredFrames(SymbolWorker& worker, const BinaryFile& file,
                               const std::string& file_id, const StoredFrames& frames) {
  std::vector<ElfAddress> addresses;
  addresses.reserve(frames.addresses.size());
  for (const auto& [address, naming] : frames.addresses) addresses.push_back({address});
  Names names{.file_id = file_id};
  ASSIGN_OR_RETURN(names.addresses, worker.Symbolize(file, addresses));
  std::erase_if(names.addresses, [&](const NamedAddress& named) {
    const StoredFrames::Naming& naming = frames.addresses.at(named.address);
    return named.lines.empty() ||
           (named.lines.front().file.empty() && naming.has_lines && !naming.lacks_name);
  });
  return names;
}

}  // namespace pilotlight
