#include "store/sqlite/write/recovery.h"

#include <algorithm>

#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

Result<Part> ExaminePart(const Part& part, std::vector<ProfileType>& types) {
  ASSIGN_OR_RETURN(Partition partition, Partition::Open(part.path, Database::Mode::kRead));
  RETURN_IF_ERROR(partition.CollectTypes(types));
  return part.kind == Part::Kind::kHead ? part : DescribePart(part, partition);
}

Result<std::vector<Part>> ListParts(const std::string& directory) {
  ASSIGN_OR_RETURN(const auto names, ListDirectory(directory));
  std::vector<Part> parts;
  for (const std::string& name : names) {
    if (std::optional<Part> part = ParsePartName(name)) {
      part->path = fmt::format("{}/{}", directory, name);
      parts.push_back(*std::move(part));
    }
  }
  std::ranges::sort(parts, {}, &Part::id);
  return parts;
}

}  // namespace

Result<Part> DescribePart(Part part, Partition& partition) {
  ASSIGN_OR_RETURN(TimeRange range, partition.ObservedRange("", {}));
  // A sample can reach past the day that it is filed under.
  RETURN_IF_ERROR(
      partition.ListChunks(Tier::kSamples, Layer::kStacks, {}, {},
                           [&](const ChunkRef& ref) { range = range.Hull(ref.range); }));
  part.range = WholeMinutes(range);
  ASSIGN_OR_RETURN(part.dropped_labels, partition.ReadDroppedLabels());
  return part;
}

Result<bool> HasNewerFiles(const std::string& directory, const Manifest& manifest) {
  ASSIGN_OR_RETURN(const std::vector<Part> files, ListParts(directory));
  return std::ranges::any_of(files, [&](const Part& file) {
    if (file.id <= manifest.last_id) return false;
    if (file.kind != Part::Kind::kHead) return true;
    // A head is created before it is listed, but not written to.
    Result<Partition> head = Partition::Open(file.path, Database::Mode::kRead);
    return head && head->LastChunkId().value_or(0) != 0;
  });
}

Result<Manifest> RecoverManifest(const std::string& directory, Manifest backup) {
  ASSIGN_OR_RETURN(const std::vector<Part> files, ListParts(directory));
  const auto is_missing = [](const Part& part) {
    return part.state == Part::State::kLive && !Exists(part.path);
  };
  ASSIGN_OR_RETURN(const bool has_newer, HasNewerFiles(directory, backup));
  if (!has_newer && std::ranges::none_of(backup.parts, is_missing)) return backup;

  Manifest manifest = std::move(backup);
  std::erase_if(manifest.parts, [](const Part& part) { return part.state == Part::State::kLive; });
  Time first_sample = Time::max();
  Time last_rollup = kStorableTime.from;
  for (Part part : files) {
    if (const Result<Part> examined = ExaminePart(part, manifest.types)) {
      part = *examined;
    } else if (IsDamage(examined.error())) {
      part.state = Part::State::kDamaged;
      part.range.to = CellOf(Tier::kMinute, Now()).to;
    } else {
      return Fail(examined.error());
    }
    if (part.IsLive(Part::Kind::kRollup)) last_rollup = std::max(last_rollup, part.range.to);
    if (part.IsLive(Part::Kind::kSamples)) first_sample = std::min(first_sample, part.range.from);
    manifest.last_id = std::max(manifest.last_id, part.id);
    manifest.Put(part);
  }
  manifest.sample_horizon = std::max(manifest.sample_horizon, std::min(first_sample, last_rollup));
  return manifest;
}

}  // namespace pilotlight::store
