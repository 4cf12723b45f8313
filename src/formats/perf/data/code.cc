#include "formats/perf/data/code.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "formats/protobuf/locations.h"
#include "formats/text/lines.h"
#include "symbols/kernel_symbols.h"

namespace pilotlight::perf {
namespace {

constexpr std::string_view kVdso = "[vdso]";

// The kernel maps its vdso whole, and the section headers are its end.
Result<UniqueFd> CopyOwnVdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
  if (header == nullptr || !copy) return Fail("this process has no vdso to copy");
  const std::size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  RETURN_IF_ERROR(WriteAll(copy.get(), {reinterpret_cast<const char*>(header), size}));
  return copy;
}

// The paths come from the file, so a device or a pipe must not be opened.
Result<UniqueFd> OpenRegular(const std::string& path) {
  if (path == kVdso) return CopyOwnVdso();
  ASSIGN_OR_RETURN(const UniqueFd found, OpenFile(path, O_PATH));
  return ReopenRegularFile(found.get());
}

// `perf record` keeps a copy of each binary that it saw, under its build id.
std::vector<std::string> PlacesToLook(const CodeFile& file) {
  std::vector<std::string> places{file.path};
  const char* home = std::getenv("HOME");
  if (home != nullptr && file.build_id.size() > 2) {
    places.push_back(fmt::format("{}/.debug/.build-id/{}/{}/{}", home, file.build_id.substr(0, 2),
                                 file.build_id.substr(2), file.path == kVdso ? "vdso" : "elf"));
  }
  return places;
}

// Older versions of perf cut ids to 20 bytes, and padded shorter ones with zeros.
bool SameBuild(std::string_view recorded, std::string_view actual) {
  const std::size_t size = std::min(recorded.size(), actual.size());
  return recorded.substr(0, size) == actual.substr(0, size);
}

std::optional<ElfAddress> ToElfAddress(const Image& image, FileOffset offset) {
  const auto holds = [&](const auto& part) { return offset.value - part.offset.value < part.size; };
  const auto segment = std::ranges::find_if(image.segments, holds);
  if (segment == image.segments.end()) return std::nullopt;
  return ElfAddress{offset.value - segment->offset.value + segment->address.value};
}

}  // namespace

CodeFile* Code::FindFile(std::string_view path, std::string_view build_id) {
  const bool is_file = path.starts_with('/') && !path.starts_with("//anon") &&
                       !path.starts_with("/anon_hugepage") && !path.starts_with("/dev/zero") &&
                       !path.starts_with("/memfd:");
  if (!is_file && path != kVdso) return nullptr;
  CodeFile& file = files_[{std::string(path), std::string(build_id)}];
  file.path = path;
  file.build_id = build_id;
  return &file;
}

void Code::SetKernel(std::uint64_t address, std::string_view build_id) {
  kernel_start_ = address;
  kernel_build_id_ = build_id;
}

const Image* Code::Load(CodeFile& file) {
  if (std::exchange(file.looked_for, true)) return file.image ? &*file.image : nullptr;
  const Result<SymbolWorker*> worker = importer_.options().symbol_worker();
  std::string fault =
      worker ? "is not on this machine" : "cannot be read: " + worker.error().message;
  for (const std::string& place : worker ? PlacesToLook(file) : std::vector<std::string>()) {
    const auto fd = OpenRegular(place);
    if (!fd) continue;
    auto image = (*worker)->LoadImage({.fd = fd->get(), .path = place});
    if (image && SameBuild(file.build_id, image->file_id)) {
      file.found_at = place;
      return &file.image.emplace(*std::move(image));
    }
    fault =
        image ? "has changed since it was recorded" : "cannot be read: " + image.error().message;
  }
  importer_.Note(
      fmt::format("{} {}, so its code has no names; run `perf script` where it was recorded",
                  file.path, fault));
  return nullptr;
}

RuleAnswer Code::RuleAt(const Space& space, RuntimeAddress address) {
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr) return {RuleAnswer::Kind::kNotCode};
  const Image* image =
      mapping->file != nullptr && same_architecture_ ? Load(*mapping->file) : nullptr;
  const auto inside =
      image != nullptr ? ToElfAddress(*image, mapping->ToFileOffset(address)) : std::nullopt;
  return {RuleAnswer::Kind::kCode, inside ? image->table.RuleAt(*inside) : UnwindRule{}};
}

FrameId Code::KernelFrame(std::uint64_t address) {
  return unnamed_.AddFrame({.kind = FrameKind::kKernel, .address = address});
}

// Anonymous code is named by its process, which stands in for the function's start meanwhile.
FrameId Code::UserFrame(const Space& space, int pid, RuntimeAddress address) {
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr) return unnamed_.AddFrame({.kind = FrameKind::kNative});
  if (mapping->file == nullptr) {
    return unnamed_.AddFrame(
        {FrameKind::kManaged, {}, address.value, static_cast<std::uint32_t>(pid)});
  }
  CodeFile& file = *mapping->file;
  const Image* image = Load(file);
  const FileOffset offset = mapping->ToFileOffset(address);
  Frame frame{FrameKind::kNative,
              unnamed_.AddBinary(image != nullptr ? image->file_id : file.build_id, file.path),
              offset.value};
  if (const auto inside = image != nullptr ? ToElfAddress(*image, offset) : std::nullopt) {
    frame.address = inside->value;
    frame.function_start = image->table.FunctionStart(*inside).value_or(ElfAddress()).value;
  }
  file_of_binary_.emplace(frame.binary, &file);
  return unnamed_.AddFrame(frame);
}

Result<StackId> Code::AddStack(Stack stack) {
  const StackId id = unnamed_.AddStack(stack);
  const std::size_t bytes = unnamed_.MemoryBytes();
  RETURN_IF_ERROR(importer_.Charge(bytes - std::exchange(charged_bytes_, bytes)));
  return id;
}

void Code::NameNativeFrames(CodeFile& file, std::span<const FrameId> frames) {
  std::vector<ElfAddress> addresses;
  for (const FrameId id : frames) addresses.push_back({unnamed_[id].address});
  std::vector<NamedAddress> names;
  if (const auto fd = OpenRegular(file.found_at); fd && file.image) {
    auto answer = (*importer_.options().symbol_worker())
                      ->Symbolize({.fd = fd->get(), .path = file.found_at}, addresses);
    if (answer) {
      names = *std::move(answer);
    } else {
      importer_.Note(fmt::format("no names from {}: {}", file.path, answer.error().message));
    }
  }
  names.resize(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::vector<Line> lines;
    for (const LineText& text : names[i].lines) {
      lines.push_back({importer_.AddText(text.function), importer_.AddText(text.file), text.line,
                       text.start_line, !lines.empty()});
    }
    Frame frame = unnamed_[frames[i]];
    frame.binary = importer_.AddBinary(unnamed_[unnamed_[frame.binary].file_id], file.path);
    frame.lines = lines;
    named_[Index(frames[i])] = importer_.AddFrame(frame);
  }
}

// The running kernel's names are right only for the same build at the same place.
void Code::NameKernelFrames(std::span<const FrameId> frames) {
  const auto symbols = KernelSymbols::Load();
  const auto notes = ReadFile("/sys/kernel/notes");
  const bool same_place =
      symbols && symbols->Find(kernel_start_) && !symbols->Find(kernel_start_ - 1);
  const bool usable = same_place && (!notes || ToHex(*notes).contains(kernel_build_id_));
  if (!usable) {
    importer_.Note(
        symbols ? "it was recorded on another kernel or before a reboot, so kernel code has no "
                  "names; run `perf script` where it was recorded"
                : "kernel code has no names: " + symbols.error().message);
  }
  for (const FrameId id : frames) {
    const auto symbol = usable ? symbols->Find(unnamed_[id].address) : std::nullopt;
    const Line line{importer_.AddText(symbol ? symbol->name : "")};
    named_[Index(id)] = importer_.AddFrame({.kind = FrameKind::kKernel,
                                            .binary = importer_.AddBinary("", kKernelMapping),
                                            .lines = {&line, symbol ? 1U : 0U}});
  }
}

// Runtimes list the code that they compile in /tmp/perf-PID.map, as "START SIZE NAME".
void Code::NameJitFrames(std::uint64_t pid, std::span<const FrameId> frames) {
  const auto fd = OpenRegular(fmt::format("/tmp/perf-{}.map", pid));
  const std::string text =
      fd ? ReadAll(fd->get(), importer_.options().limits.expanded_bytes).value_or("") : "";
  std::map<std::uint64_t, std::string_view> names;  // By the sampled address.
  for (const FrameId id : frames) names[unnamed_[id].address];
  const auto take_hex = [](std::string_view& line) {
    const std::string_view word = TakeWord(line);
    return ParseNumber<std::uint64_t>(word.substr(word.starts_with("0x") ? 2 : 0), 16).value_or(0);
  };
  std::string decoded;
  for (LineReader lines(DecodeText(text, decoded)); lines.Next();) {
    std::string_view line = lines.line();
    const std::uint64_t start = take_hex(line);
    const std::uint64_t size = take_hex(line);
    for (auto at = names.lower_bound(start); at != names.end() && at->first - start < size; ++at) {
      at->second = line;
    }
  }
  for (const FrameId id : frames) {
    const std::string_view name = names[unnamed_[id].address];
    named_[Index(id)] =
        name.empty() ? importer_.UnknownFrame() : importer_.AddFunction(name, FrameKind::kManaged);
  }
}

std::vector<StackId> Code::Named() {
  std::vector<FrameId> kernel;
  std::map<std::uint64_t, std::vector<FrameId>> by_process;
  std::map<BinaryId, std::vector<FrameId>> by_binary;
  for (std::uint32_t i = 1; i < unnamed_.frame_count(); ++i) {
    const Frame frame = unnamed_[FrameId{i}];
    if (frame.kind == FrameKind::kKernel) kernel.push_back(FrameId{i});
    if (frame.kind == FrameKind::kManaged) by_process[frame.function_start].push_back(FrameId{i});
    if (frame.binary != BinaryId::kNone) by_binary[frame.binary].push_back(FrameId{i});
  }
  named_.assign(unnamed_.frame_count(), importer_.UnknownFrame());
  if (!kernel.empty()) NameKernelFrames(kernel);
  for (const auto& [pid, frames] : by_process) NameJitFrames(pid, frames);
  for (const auto& [binary, frames] : by_binary)
    NameNativeFrames(*file_of_binary_.at(binary), frames);

  std::vector<StackId> stacks;
  std::vector<FrameId> frames;
  for (std::uint32_t i = 0; i < unnamed_.stack_count(); ++i) {
    const Stack stack = unnamed_[StackId{i}];
    frames.clear();
    for (const FrameId frame : stack.frames) frames.push_back(named_[Index(frame)]);
    stacks.push_back(importer_.AddStack(frames, stack.cut));
  }
  return stacks;
}

}  // namespace pilotlight::perf
