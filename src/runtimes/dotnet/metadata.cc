#include "runtimes/dotnet/metadata.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/text.h"

namespace pilotlight::dotnet {
namespace {

using namespace std::string_view_literals;

// A letter for each column: 2 and 4 are so many bytes, s, g and b are offsets in the heaps of
// strings, GUIDs and blobs, and the rest are in kReferences.
constexpr auto kSchema = std::to_array<std::string_view>({
    "2sggg",     "Rss",  "4ssXfm", "f",
    "2sb",       "m",    "422sbp", "p",  // 0x00
    "22s",       "tX",   "Msb",    "2Cb",
    "AYb",       "Fb",   "2Db",    "24t",  // 0x08
    "4f",        "b",    "te",     "e",
    "2sX",       "tq",   "q",      "2sb",  // 0x10
    "2mS",       "tOO",  "s",      "b",
    "2Wsr",      "4f",   "44",     "4",  // 0x18
    "422224bss", "4",    "444",    "22224bssb",
    "4a",        "444a", "4sb",    "44ssI",  // 0x20
    "44sI",      "tt",   "",       "",
    "",          "",     "",       "",  // 0x28, of which two matter.
    "bgbg",      "db",                  // 0x30
});

// A column that refers to a row in one of several tables says which in its low bits.
struct Reference {
  char letter;
  int tag_bits;
  std::string_view tables;
};
constexpr auto kReferences = std::to_array<Reference>({
    {'t', 0, "\x02"},
    {'f', 0, "\x04"},
    {'m', 0, "\x06"},
    {'p', 0, "\x08"},
    {'e', 0, "\x14"},
    {'q', 0, "\x17"},
    {'r', 0, "\x1a"},
    {'a', 0, "#"},
    {'d', 0, "0"},
    {'R', 2, "\x00\x1a\x23\x01"sv},
    {'X', 2, "\x02\x01\x1b"},
    {'M', 3, "\x02\x01\x1a\x06\x1b"},
    {'C', 2, "\x04\x08\x17"},
    {'Y', 3, "\x06\x0a"},
    {'F', 1, "\x04\x08"},
    {'D', 2, "\x02\x06\x20"},
    {'S', 1, "\x14\x17"},
    {'O', 1, "\x06\x0a"},
    {'W', 1, "\x04\x06"},
    {'I', 2, "&#'"},
    {'A', 5,
     "\x06\x04\x01\x02\x08\x09\x0a\x00\x0e\x17\x14\x11\x1a\x1b\x20\x23\x26\x27\x28\x2a\x2c\x2b"sv},
});

std::size_t CompressedSize(std::string_view blob) {
  const auto first = static_cast<std::uint8_t>(blob.empty() ? 0 : blob.front());
  return first < 0x80 ? 1 : first < 0xc0 ? 2 : 4;
}

// Of the number itself, in so many bytes.
int BitsIn(std::size_t size) { return size == 4 ? 29 : 7 * static_cast<int>(size); }

}  // namespace

std::uint32_t TakeUnsigned(std::string_view& blob) {
  const std::size_t size = CompressedSize(blob);
  const std::string_view bytes = blob.substr(0, size);
  blob.remove_prefix(bytes.size());
  std::uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value & ((1U << BitsIn(size)) - 1);
}

std::int32_t TakeSigned(std::string_view& blob) {
  const int bits = BitsIn(CompressedSize(blob));
  const auto rotated = static_cast<std::int32_t>(TakeUnsigned(blob));
  return (rotated >> 1) - (rotated % 2 == 0 ? 0 : 1 << (bits - 1));
}

std::optional<Metadata> Metadata::Open(const ProcessMemory& memory, std::uint64_t root) {
  std::string head(512, '\0');
  head.resize(memory.ReadSome(root, head));
  if (!head.starts_with(kSignature)) return std::nullopt;
  ByteReader reader(head);
  reader.Take(12);
  reader.Take(std::size_t{reader.Fixed<std::uint32_t>()} + 2);
  Metadata metadata;
  metadata.memory_ = &memory;
  metadata.root_ = root;
  std::uint64_t tables = 0;
  for (int left = reader.Fixed<std::uint16_t>(); left != 0 && reader.ok(); --left) {
    const std::uint64_t start = root + reader.Fixed<std::uint32_t>();
    reader.Take(4);
    const std::string_view name = reader.rest().substr(0, reader.rest().find('\0'));
    reader.Take(name.size() / 4 * 4 + 4);
    if (name == "#~") tables = start;
    if (name == "#Strings") metadata.strings_ = start;
    if (name == "#Blob") metadata.blobs_ = start;
    if (name == "#Pdb" || (name == "#GUID" && metadata.id_ == 0)) metadata.id_ = start;
  }
  if (!reader.ok() || tables == 0 || !metadata.LayOutTables(tables)) return std::nullopt;
  return metadata;
}

std::uint8_t Metadata::WidthOf(char column, std::uint8_t wide_heaps) const {
  if (column == '2' || column == '4') return column - '0';
  if (const std::size_t heap = "sgb"sv.find(column); heap != std::string_view::npos) {
    return (wide_heaps >> heap & 1) != 0 ? 4 : 2;
  }
  const Reference& reference = *std::ranges::find(kReferences, column, &Reference::letter);
  const auto is_long = [&](char table) {
    return rows_.at(table) >> (16 - reference.tag_bits) != 0;
  };
  return std::ranges::any_of(reference.tables, is_long) ? 4 : 2;
}

bool Metadata::LayOutTables(std::uint64_t stream) {
  const auto head = memory_->Read<std::array<std::uint64_t, 3>>(stream);
  if (!head) return false;
  const auto wide_heaps = static_cast<std::uint8_t>((*head)[0] >> 48);
  std::uint64_t next = stream + sizeof *head;
  for (std::uint64_t present = (*head)[1]; present != 0; present &= present - 1, next += 4) {
    rows_.at(std::countr_zero(present)) = memory_->Read<std::uint32_t>(next).value_or(0);
  }
  for (std::size_t table = 0; table < kTables; ++table) {
    auto& columns = columns_.at(table);
    const std::string_view schema = kSchema.at(table);
    for (std::size_t column = 0; column < kMaxColumns; ++column) {
      columns.at(column + 1) =
          columns.at(column) + (column < schema.size() ? WidthOf(schema[column], wide_heaps) : 0);
    }
    starts_.at(table) = std::exchange(next, next + std::uint64_t{rows_.at(table)} * columns.back());
  }
  return true;
}

std::uint32_t Metadata::Cell(Table table, std::uint32_t row, std::size_t column) const {
  if (row - 1 >= rows(table)) return 0;
  const auto& columns = columns_.at(table);
  const std::uint64_t address =
      starts_.at(table) + std::uint64_t{row - 1} * columns.back() + columns.at(column);
  if (columns.at(column + 1) - columns.at(column) == 2)
    return memory_->Read<std::uint16_t>(address).value_or(0);
  return memory_->Read<std::uint32_t>(address).value_or(0);
}

std::uint32_t Metadata::LastRowUpTo(Table table, std::size_t column, std::uint32_t value) const {
  std::uint32_t row = 0;
  for (std::uint32_t stride = std::bit_floor(rows(table)); stride != 0; stride /= 2) {
    if (row + stride <= rows(table) && Cell(table, row + stride, column) <= value) row += stride;
  }
  return row;
}

std::string Metadata::Text(std::uint32_t offset) const {
  return RepairUtf8(memory_->CString(strings_ + offset, 512).value_or(""));
}

std::string Metadata::Blob(std::uint32_t offset) const {
  std::string head(4, '\0');
  memory_->ReadSome(blobs_ + offset, head);
  std::string_view rest = head;
  return memory_->Bytes(blobs_ + offset + CompressedSize(head), TakeUnsigned(rest)).value_or("");
}

std::string Metadata::ReadId() const { return memory_->Bytes(id_, 16).value_or(""); }

}  // namespace pilotlight::dotnet
