#include "runtimes/dotnet/compiled.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/hash.h"
#include "base/text.h"

namespace pilotlight::dotnet {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kLargestMethod = 256 << 10;
constexpr std::uint32_t kMaxFunctions = 1024;

struct MethodDesc {
  enum : std::uint8_t { kKindMask = 7, kDynamic = 7 };
  std::uint16_t token_low;
  std::uint8_t chunk_index, unused;
  std::uint16_t slot, flags;
};

struct MethodDescChunk {
  std::uint64_t type, next;
  std::uint16_t counts, token_high;
};

constexpr std::uint64_t kTypeModule = 24;  // In a MethodTable.

// Reads bits from the lowest of each byte up. Past the end they are zero.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint32_t Bits(std::uint32_t count) {
    count = std::min(count, 32U);
    std::uint64_t word = 0;
    if (!at_end()) bytes_.copy(reinterpret_cast<char*>(&word), sizeof word, at_ / 8);
    return word >> std::exchange(at_, at_ + count) % 8 & ((1ULL << count) - 1);
  }
  // Three bits to a nibble, the highest first. The fourth says that more follow.
  std::uint32_t Number() {
    std::uint32_t number = 0;
    for (std::uint32_t nibble = 8; nibble >= 8;) {
      nibble = Bits(4);
      number = number << 3 | nibble % 8;
    }
    return number;
  }
  // Goes on to a whole byte, and returns which.
  std::size_t Align() { return (at_ = (at_ + 7) / 8 * 8) / 8; }
  bool at_end() const { return at_ / 8 >= bytes_.size(); }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

}  // namespace

std::optional<CompiledMethod> CompiledMethod::Read(const ProcessMemory& memory, std::uint64_t start,
                                                   std::uint64_t header) {
  constexpr std::uint64_t kLowestAddress = 1ULL << 32, kDynamicHeapStart = 16;
  if (header % 4 != 0 || header < kLowestAddress || header >> 47 != 0) return std::nullopt;
  const auto read = memory.Read<Header>(header);
  if (!read || read->function_count - 1 >= kMaxFunctions || read->first.begin >= read->first.end)
    return std::nullopt;
  // The functions count from the start of their heap.
  if (read->first.begin == 0 || ((start - read->first.begin) % kPage & ~kDynamicHeapStart) != 0)
    return std::nullopt;
  const auto description = memory.Read<MethodDesc>(read->method);
  CompiledMethod method;
  method.functions_.resize(read->function_count);
  const std::span bytes(reinterpret_cast<char*>(method.functions_.data()),
                        read->function_count * sizeof(Function));
  if (!description || memory.ReadSome(header + offsetof(Header, first), bytes) != bytes.size())
    return std::nullopt;
  method.memory_ = &memory;
  method.start_ = start;
  method.header_ = *read;
  method.is_dynamic_ = (description->flags & MethodDesc::kKindMask) == MethodDesc::kDynamic;
  method.fingerprint_ = method.ReadFingerprint();
  return method;
}

std::optional<CompiledMethod> CompiledMethod::Around(const ProcessMemory& memory,
                                                     std::uint64_t address) {
  std::array<char, kPage + 8> page{};
  for (std::uint64_t first = (address - 8) / kPage * kPage; address - first < kLargestMethod;
       first -= kPage) {
    if (memory.ReadSome(first, page) < kPage) break;
    for (auto at = static_cast<std::int64_t>(std::min((address - 8 - first) / 4 * 4, kPage - 4));
         at >= 0; at -= 4) {
      std::uint64_t header = 0;
      std::memcpy(&header, &page.at(at), sizeof header);
      auto method = Read(memory, first + at + sizeof header, header);
      if (method) return method->FunctionAt(address) != nullptr ? std::move(method) : std::nullopt;
    }
  }
  return std::nullopt;
}

const Function* CompiledMethod::FunctionAt(std::uint64_t address) const {
  const auto found = std::ranges::find_if(functions_, [&](const Function& function) {
    return base() + function.begin <= address && address < base() + function.end;
  });
  return found == functions_.end() ? nullptr : &*found;
}

// Of the header's address and the code's start, and for a dynamic method, of what describes it.
std::uint64_t CompiledMethod::ReadFingerprint() const {
  const std::uint64_t size = std::min(functions_.front().end - functions_.front().begin, 120U);
  const auto code = memory_->Bytes(start_ - 8, 8 + size);
  if (!code) return 0;
  return Hash64(*code + (is_dynamic_ ? memory_->Bytes(header_.method + 24, 16).value_or("") : ""));
}

bool CompiledMethod::IsReplaced() const {
  const std::uint64_t now = ReadFingerprint();
  return now != 0 && now != fingerprint_;
}

std::optional<std::uint32_t> CompiledMethod::IntermediateOffset(const Layout& layout,
                                                                std::uint64_t address) const {
  enum : std::uint8_t { kHasPatchpoints = 1, kSpecialOffsets = 3 };
  const std::uint8_t extras = memory_->Read<std::uint8_t>(header_.debug_info).value_or(UINT8_MAX);
  if (extras > kHasPatchpoints) return std::nullopt;
  std::uint64_t next = header_.debug_info + 1;
  if (extras == kHasPatchpoints) {
    next += layout.patchpoint_locals;
    next += 24 + 4ULL * memory_->Read<std::uint32_t>(next).value_or(0);
  }
  const std::string head = memory_->Bytes(next, 12).value_or("");
  BitReader sizes(head);
  const std::uint32_t size = sizes.Number();
  sizes.Number();  // That of its variables' locations.
  const std::string bytes = memory_->Bytes(next + sizes.Align(), size).value_or("");

  BitReader bounds(bytes);
  std::uint32_t left = bounds.Number();
  const std::uint32_t native_bits = layout.packs_bounds ? bounds.Number() + 1 : 0;
  const std::uint32_t offset_bits = layout.packs_bounds ? bounds.Number() + 1 : 0;
  if (layout.packs_bounds) bounds.Align();
  std::uint32_t found = 0;  // A prologue counts as the first line.
  for (std::uint64_t native = start_; left != 0 && !bounds.at_end(); --left) {
    if (layout.packs_bounds) bounds.Bits(2);
    native += layout.packs_bounds ? bounds.Bits(native_bits) : bounds.Number();
    const std::uint32_t offset = layout.packs_bounds ? bounds.Bits(offset_bits) : bounds.Number();
    if (!layout.packs_bounds) bounds.Number();
    if (native > address) break;
    if (offset >= kSpecialOffsets) found = offset - kSpecialOffsets;
  }
  return bytes.empty() ? std::nullopt : std::optional(found);
}

LineText CompiledMethod::Describe(const Layout& layout, Assemblies& assemblies,
                                  std::uint64_t address) const {
  constexpr int kTokenBits = 12;
  const auto word = [this](std::uint64_t at) {
    return memory_->Read<std::uint64_t>(at).value_or(0);
  };
  if (is_dynamic_) {
    const std::string name =
        memory_->CString(word(header_.method + layout.dynamic_name)).value_or("");
    if (name.empty() || name.starts_with("IL_STUB_")) return {};
    return {.function = fmt::format("[dynamic {}]", RepairUtf8(name))};
  }
  const MethodDesc method = memory_->Read<MethodDesc>(header_.method).value_or(MethodDesc{});
  const auto chunk = memory_->Read<MethodDescChunk>(header_.method - sizeof(MethodDescChunk) -
                                                    8ULL * method.chunk_index);
  if (!chunk) return {};
  const auto assembly =
      assemblies.Around(word(word(chunk->type + kTypeModule) + layout.module_name));
  if (!assembly) return {};
  const std::uint32_t mask = (1 << kTokenBits) - 1;
  return assembly->Describe((chunk->token_high & mask) << kTokenBits | (method.token_low & mask),
                            IntermediateOffset(layout, address));
}

}  // namespace pilotlight::dotnet
