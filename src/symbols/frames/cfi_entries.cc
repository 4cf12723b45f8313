#include "symbols/frames/cfi_entries.h"

#include <dwarf.h>
#include <elf.h>

#include <map>
#include <optional>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

constexpr std::uint8_t kFormatMask = 0x0f;

struct Entry {
  std::optional<std::uint64_t> cie_offset;  // Nothing if it is a CIE itself.
  ByteReader body;
};

Entry ReadEntry(const CfiSection& section, ByteReader& reader) {
  std::uint64_t length = reader.Fixed<std::uint32_t>();
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = reader.Fixed<std::uint64_t>();
  const std::uint64_t offset = section.bytes.size() - reader.rest().size();
  Entry entry{.body = ByteReader(reader.Take(length))};
  if (section.is_eh_frame) {
    if (const auto back = entry.body.Fixed<std::uint32_t>()) entry.cie_offset = offset - back;
  } else {
    const std::int64_t id =
        is_wide ? entry.body.Fixed<std::int64_t>() : entry.body.Fixed<std::int32_t>();
    if (id != -1) entry.cie_offset = id;
  }
  return entry;
}

bool ReadAugmentation(const CfiSection& section, std::string_view letters, ByteReader data,
                      Cie& cie) {
  for (const char letter : letters) {
    if (letter == 'R') {
      cie.pointer_encoding = data.Fixed<std::uint8_t>();
    } else if (letter == 'P') {
      section.ReadPointer(data, data.Fixed<std::uint8_t>() & kFormatMask);
    } else if (letter == 'L') {
      data.Take(1);
    } else if (letter == 'S') {
      cie.is_signal_frame = true;
    } else if (letter != 'B' && letter != 'G') {  // arm64's signing key and memory tags.
      return false;
    }
  }
  return data.ok();
}

std::optional<Cie> ReadCie(const CfiSection& section, std::uint64_t offset) {
  ByteReader reader(BytesFrom(section.bytes, offset));
  auto [cie_offset, body] = ReadEntry(section, reader);
  const auto version = body.Fixed<std::uint8_t>();
  std::string_view letters = ReadCString(body);
  if (cie_offset || version == 0 || version > 4) return std::nullopt;
  if (version == 4) body.Take(2);  // The sizes of an address and of a segment selector.
  Cie cie;
  cie.code_alignment = body.Varint();
  cie.data_alignment = ReadSleb128(body);
  cie.return_column = version == 1 ? body.Fixed<std::uint8_t>() : body.Varint();
  cie.has_augmentation_data = letters.starts_with('z');
  if (cie.has_augmentation_data) letters.remove_prefix(1);
  const ByteReader data(cie.has_augmentation_data ? body.String() : "");
  if (!ReadAugmentation(section, letters, data, cie) || !body.ok()) return std::nullopt;
  cie.instructions = body.rest();
  return cie;
}

std::uint64_t ReadFormatted(ByteReader& reader, std::uint8_t format) {
  switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return reader.Fixed<std::uint64_t>();
    case DW_EH_PE_udata4:
      return reader.Fixed<std::uint32_t>();
    case DW_EH_PE_sdata4:
      return reader.Fixed<std::int32_t>();
    case DW_EH_PE_udata2:
      return reader.Fixed<std::uint16_t>();
    case DW_EH_PE_sdata2:
      return reader.Fixed<std::int16_t>();
    case DW_EH_PE_uleb128:
      return reader.Varint();
    case DW_EH_PE_sleb128:
      return ReadSleb128(reader);
    default:
      reader.Invalidate();
      return 0;
  }
}

}  // namespace

CfiSection CfiSection::EhFrame(const ElfFile& file) {
  if (const Section* section = file.FindSection(".eh_frame")) {
    return {section->bytes, section->range.start};
  }
  const Segment* header = file.FindSegment(PT_GNU_EH_FRAME);
  if (header == nullptr) return {};
  ByteReader reader(BytesFrom(header->bytes, 4));
  const std::uint64_t start = CfiSection{header->bytes, header->address}.ReadPointer(
      reader, ValueAt<std::uint8_t>(header->bytes, 1));
  return reader.ok() ? CfiSection{file.BytesAt(start), start} : CfiSection{};
}

CfiSection CfiSection::DebugFrame(const ElfFile& file) {
  return {.bytes = file.Contents(".debug_frame"), .is_eh_frame = false};
}

std::uint64_t CfiSection::ReadPointer(ByteReader& reader, std::uint8_t encoding) const {
  if (reader.rest().empty()) {
    reader.Invalidate();
    return 0;
  }
  const std::uint64_t here = address + (reader.rest().data() - bytes.data());
  const std::uint64_t value = ReadFormatted(reader, encoding & kFormatMask);
  const int base = encoding & ~kFormatMask;
  if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) reader.Invalidate();
  return base == DW_EH_PE_pcrel ? here + value : value;
}

void ForEachFde(const CfiSection& section, const std::function<void(const Fde&)>& visit) {
  std::map<std::uint64_t, std::optional<Cie>> cies;
  for (ByteReader reader(section.bytes); !reader.rest().empty();) {
    auto [cie_offset, body] = ReadEntry(section, reader);
    if (!cie_offset || !body.ok()) continue;
    const auto [known, is_new] = cies.try_emplace(*cie_offset);
    if (is_new) known->second = ReadCie(section, *cie_offset);
    if (!known->second) continue;
    const Cie& cie = *known->second;
    const std::uint64_t start = section.ReadPointer(body, cie.pointer_encoding);
    const std::uint64_t size = section.ReadPointer(body, cie.pointer_encoding & kFormatMask);
    if (cie.has_augmentation_data) body.String();
    if (body.ok()) visit({cie, {start, start + size}, body.rest()});
  }
}

}  // namespace pilotlight::symbols
