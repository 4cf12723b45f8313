#include "formats/protobuf/locations.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {
namespace {

// Without the binary this is the best there is. An executable that is not position-independent
// sits low, at the addresses of its symbol table; in the others they are the file's offsets, unless
// the linker left a gap between segments.
std::uint64_t FileAddress(const ForeignMapping& mapping, std::uint64_t address) {
  constexpr std::uint64_t kLowestRelocated = std::uint64_t{1} << 32;
  if (mapping.start < kLowestRelocated || address < mapping.start) return address;
  return address - mapping.start + mapping.offset;
}

FrameKind GuessKind(std::string_view path, std::uint64_t address) {
  if (path == kManagedMapping) return FrameKind::kManaged;
  if (IsKernelPath(path)) return FrameKind::kKernel;
  return address != 0 ? FrameKind::kNative : FrameKind::kNamed;
}

// Our exports call code without a name "libfoo.so+0x1a20". Read back, it has none again.
void DropMadeUpName(const Dictionary& dictionary, Frame& frame) {
  if (frame.lines.size() != 1 || frame.lines[0].file != StringId::kEmpty) return;
  const std::string_view name = dictionary[frame.lines[0].function];
  Frame unnamed{frame.kind, frame.binary, frame.address};
  if (const std::size_t at = name.rfind("0x"); at != std::string_view::npos) {
    unnamed.function_start = ParseNumber<std::uint64_t>(name.substr(at + 2), 16).value_or(0);
  }
  if (name == UnnamedFrameText(dictionary, unnamed)) frame = unnamed;
}

}  // namespace

bool IsKernelPath(std::string_view path) {
  const std::string_view name = BaseName(path);
  return name.starts_with("[kernel") || name.starts_with("[guest.kernel") ||
         name.starts_with("vmlinux") || name.ends_with(".ko") || name.contains(".ko.");
}

bool IsKernelAddress(std::uint64_t address) { return address >> 48 == 0xffff; }

FrameId AddLocation(Importer& importer, ForeignLocation location) {
  const Dictionary& dictionary = importer.dictionary();
  std::ranges::reverse(location.lines);
  for (std::size_t i = 1; i < location.lines.size(); ++i) location.lines[i].inlined = true;

  const std::string_view path = dictionary[dictionary[location.mapping.binary].path];
  Frame frame{.kind = location.kind.value_or(GuessKind(path, location.address)),
              .binary = path == kManagedMapping ? BinaryId::kNone : location.mapping.binary,
              .address = FileAddress(location.mapping, location.address),
              .lines = location.lines};
  if (IsKernelAddress(location.address)) frame.kind = FrameKind::kKernel;
  DropMadeUpName(dictionary, frame);
  return importer.AddFrame(frame);
}

LocationTables::LocationTables(const Dictionary& from)
    : from_(from), location_of_frame_(from.frame_count()) {}

std::uint32_t LocationTables::AddString(std::string_view text) {
  return Index(IsValidUtf8(text) ? strings_.AddString(text) : strings_.AddString(RepairUtf8(text)));
}

std::vector<std::uint32_t> LocationTables::AddStack(StackId id) {
  const Stack stack = from_[id];
  std::vector<std::uint32_t> positions;
  positions.reserve(stack.frames.size() + 1);
  if (stack.cut != Cut::kWhole) {
    positions.push_back(AddStandIn(fmt::format("[cut: {}]", CutReason(stack.cut))));
  }
  for (const FrameId frame : stack.frames) {
    std::uint32_t& known = location_of_frame_[Index(frame)];
    if (known == 0) known = AddFrame(from_[frame]);
    positions.push_back(known);
  }
  if (positions.empty()) positions.push_back(AddStandIn("[no stack]"));
  std::ranges::reverse(positions);
  return positions;
}

std::uint32_t LocationTables::AddFrame(const Frame& frame) {
  Location location{frame.kind, AddMapping(frame),
                    frame.kind == FrameKind::kKernel ? 0 : frame.address};
  const Line no_line;
  for (const Line& line : frame.lines.empty() ? std::span(&no_line, 1) : frame.lines) {
    const std::uint32_t function = line.function == StringId::kEmpty
                                       ? AddFunction(UnnamedFrameText(from_, frame), line)
                                       : AddFunction(from_[line.function], line);
    location.lines.push_back({function, line.line});
  }
  std::ranges::reverse(location.lines);
  locations_.push_back(std::move(location));
  return locations_.size() - 1;
}

std::uint32_t LocationTables::AddMapping(const Frame& frame) {
  const Binary binary = from_[frame.binary];
  std::string_view path = from_[binary.path];
  if (frame.kind == FrameKind::kKernel && !IsKernelPath(path)) path = kKernelMapping;
  if (frame.kind == FrameKind::kManaged && path.empty()) path = kManagedMapping;
  if (path.empty() && binary.file_id == StringId::kEmpty) return 0;
  const Mapping mapping{StringId{AddString(path)}, StringId{AddString(binary.file_id)}};
  const auto [at, added] =
      mapping_numbers_.try_emplace({mapping.path, mapping.build_id}, mappings_.size());
  if (added) mappings_.push_back(mapping);
  return at->second;
}

std::uint32_t LocationTables::AddFunction(std::string_view name, const Line& line) {
  const Function function{StringId{AddString(name)}, StringId{AddString(line.file)},
                          line.start_line};
  const auto [at, added] = function_numbers_.try_emplace(
      {function.name, function.file, function.start_line}, functions_.size());
  if (added) functions_.push_back(function);
  return at->second;
}

std::uint32_t LocationTables::AddStandIn(std::string_view name) {
  const auto [at, added] = stand_ins_.emplace(name, locations_.size());
  if (added) locations_.push_back({.lines = {{AddFunction(name, {})}}});
  return at->second;
}

}  // namespace pilotlight
