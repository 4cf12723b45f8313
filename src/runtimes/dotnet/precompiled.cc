#include "runtimes/dotnet/precompiled.h"

#include <array>
#include <bit>

namespace pilotlight::dotnet {
namespace {

constexpr std::uint32_t kMaxFunctions = 1 << 19;

// Reads a number whose first byte ends in a one for each further byte, and moves `at` past it.
std::uint32_t TakeNumber(std::string_view bytes, std::size_t& at) {
  std::uint64_t word = 0;
  if (at < bytes.size()) bytes.copy(reinterpret_cast<char*>(&word), 5, at);
  const int size = std::min(std::countr_one(word), 4) + 1;
  at += size;
  return (word & ((1ULL << 8 * size) - 1)) >> (size == 5 ? 8 : size);
}

// A NativeArray has a binary tree for each sixteen elements. `at` starts as the tree's root.
bool FindElement(std::string_view array, std::uint32_t index, std::size_t& at) {
  for (std::uint32_t bit = 8; bit != 0; bit /= 2) {
    const std::size_t node = at;
    const std::uint32_t value = TakeNumber(array, at);
    if (value % 4 == 0) return value / 4 == index % 16;  // The only one below here.
    const bool goes_right = (index & bit) != 0;
    if ((value & (goes_right ? 2 : 1)) == 0) return false;
    if (goes_right) at = node + value / 4;
  }
  return true;
}

}  // namespace

std::optional<PrecompiledImage> PrecompiledImage::Find(const ProcessMemory& memory,
                                                       std::uint64_t code_start,
                                                       Assemblies& assemblies) {
  constexpr std::uint64_t kPage = 4096, kFarthestHeader = 1 << 20;
  constexpr std::uint32_t kEntryPoints = 103, kMaxSections = 64;
  PrecompiledImage image;
  image.memory_ = &memory;
  std::optional<PeHeader> header;
  // The header has a page of its own, but within a single-file program it need not start that.
  for (std::uint64_t back = kPage; !header && back <= kFarthestHeader; back += kPage) {
    const std::size_t found = memory.Bytes(code_start - back, kPage).value_or("").rfind("MZ\x90");
    image.base_ = code_start - back + found;
    if (found != std::string::npos) header = PeHeader::Read(memory, image.base_);
  }
  if (!header || code_start - image.base_ >= header->image_size) return std::nullopt;
  image.functions_ = header->functions;

  // Where several assemblies were compiled as one, there is none of this.
  const auto runtime = memory.Read<std::array<Directory, 9>>(image.base_ + header->runtime.start);
  if (header->runtime.size == 0 || !runtime) return image;
  image.assembly_ = assemblies.WithMetadataAt(image.base_ + (*runtime)[1].start);
  const std::uint64_t ready = image.base_ + (*runtime)[8].start;
  struct Section {
    std::uint32_t type;
    Directory place;
  };
  const std::uint32_t count =
      std::min(memory.Read<std::uint32_t>(ready + 12).value_or(0), kMaxSections);
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto section = memory.Read<Section>(ready + 16 + index * sizeof(Section));
    if (section && section->type == kEntryPoints) image.ListMethods(section->place);
  }
  return image;
}

void PrecompiledImage::ListMethods(const Directory& entry_points) {
  const std::string array =
      memory_->Bytes(base_ + entry_points.start, entry_points.size).value_or("");
  methods_.assign(std::min<std::size_t>(functions_.size / sizeof(Function), kMaxFunctions), 0);
  std::size_t roots = 0;
  const std::uint32_t head = TakeNumber(array, roots);
  const std::size_t width = 1U << std::min(head % 4, 2U);
  for (std::uint32_t index = 0; index < std::min(head / 4, kMaxFunctions); ++index) {
    const std::size_t root = roots + index / 16 * width;
    if (root + width > array.size()) break;
    std::size_t at = 0;
    array.copy(reinterpret_cast<char*>(&at), width, root);
    at += roots;
    if (!FindElement(array, index, at)) continue;
    const std::uint32_t entry = TakeNumber(array, at);
    const std::uint32_t function = entry >> (entry % 2 == 0 ? 1 : 2);
    if (function < methods_.size()) methods_[function] = index + 1;
  }
}

std::optional<std::pair<Function, LineText>> PrecompiledImage::FunctionAt(
    std::uint64_t address) const {
  const auto read = [this](std::uint32_t index) {
    return memory_->Read<Function>(base_ + functions_.start + index * sizeof(Function))
        .value_or(Function{});
  };
  const std::uint32_t count = functions_.size / sizeof(Function);
  std::uint32_t index = 0;
  for (std::uint32_t stride = std::bit_floor(count); stride != 0; stride /= 2) {
    if (index + stride < count && base_ + read(index + stride).begin <= address) index += stride;
  }
  const Function function = read(index);
  if (address < base_ + function.begin || address >= base_ + function.end) return std::nullopt;
  LineText line;
  if (assembly_ && index < methods_.size())
    line = assembly_->Describe(methods_[index], std::nullopt);
  if (line.function.empty())
    line.function = assembly_ ? assembly_->Name() + ".(precompiled)" : "[precompiled code]";
  return std::pair(function, std::move(line));
}

}  // namespace pilotlight::dotnet
